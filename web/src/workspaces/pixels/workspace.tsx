// Painting classes, and watching their map.

import { Brush, Crosshair, Eraser, Hand, Pentagon } from "lucide-preact";
import { CLASS_KEYS, markedClasses } from "../../classes";
import { short } from "../../format";
import { Classes } from "../../panels/Classes";
import { ImageLook } from "../../panels/ImageLook";
import type { Workspace } from "../../panels/Page";
import { Pictures } from "../../panels/Pictures";
import { into, Slider, ToolButtons, type Tools, toolKeys } from "../../panels/parts";
import { follow, suggest } from "./actions";
import { Caption } from "./Caption";
import { Layers } from "./Layers";
import { PixelEvidence } from "./PixelEvidence";
import { Priors } from "./Priors";
import { Quality } from "./Quality";
import { ScatterPlot } from "./ScatterPlot";
import * as store from "./store";
import { equip } from "./tools";

const TOOLS: Tools<store.Tool> = [
  ["brush", "Brush", "B", Brush],
  ["polygon", "Polygon", "P", Pentagon],
  ["eraser", "Eraser", "E", Eraser],
  ["inspect", "Inspect a pixel", "I", Crosshair],
  ["pan", "Pan", "H", Hand],
];

function resizeBrush(factor: number): void {
  const [least, most] = store.BRUSH_RANGE;
  const size = (factor > 1 ? Math.ceil : Math.floor)(store.brushSize.value * factor);
  store.brushSize.value = Math.min(Math.max(size, least), most);
}

/** The same key again shows the bare image. */
const toggle = (overlay: store.Overlay) => () => {
  store.overlay.value = store.overlay.value === overlay ? "none" : overlay;
};

export const workspace: Workspace = {
  name: "paint",
  shortcuts: {
    Paint: [
      ...toolKeys(TOOLS, store.tool),
      ["[", "Smaller brush", () => resizeBrush(0.8)],
      ["]", "Larger brush", () => resizeBrush(1.25)],
      ...CLASS_KEYS,
    ],
    Look: [
      ["M", "Map, on or off", toggle("map")],
      ["C", "Confidence", toggle("confidence")],
      ["F", "Fits no class", toggle("misfit")],
      ["S", "Strokes, on or off", () => (store.showStrokes.value = !store.showStrokes.value)],
      ["N", "Where to label next", () => suggest()],
      ["Escape", "Clear the marks", () => (store.beacon.value = store.inspected.value = null)],
    ],
  },
  Left: () => (
    <>
      <Pictures marked={store.state.value.painted} />
      <Classes describe={(pixels) => `${short(pixels)} px`} />
      <Layers />
      <Priors />
      <ImageLook />
    </>
  ),
  Right: () => (
    <>
      <Quality />
      <PixelEvidence />
      <ScatterPlot />
    </>
  ),
  Tools: () => (
    <>
      <ToolButtons tools={TOOLS} chosen={store.tool} />
      <span title="Brush size ([ and ])">Size</span>
      <Slider
        label="Brush size"
        value={store.brushSize.value}
        range={store.BRUSH_RANGE}
        step={1}
        onInput={into(store.brushSize)}
      />
      <hr />
    </>
  ),
  Caption,
  equip,
  busy: () => store.state.value.preparing,
  exportable: () => {
    if (!markedClasses.value.length) return null;
    // Strokes that give no model, as on nodata, are still worth having as labels.
    const now = store.shown.value;
    const modelless = now?.model === "none" && now.revision === store.state.value.revision;
    return markedClasses.value.length < 2 || modelless ? "labels" : "all";
  },
  contents: {
    "map.tif": "The class of every pixel",
    "map/": "The class of every pixel of every picture",
    "confidence.tif": "How sure each one is",
    "confidence/": "How sure each one is",
    "report.html": "Accuracy, and why",
    "labels.tif": "Your strokes",
    "labels/": "Your strokes",
    "pixels.model": "For other images like this",
  },
};

follow();
