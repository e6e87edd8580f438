// Drawing on the map. A stroke stays as a sketch until the server's picture of it arrives.

import { effect } from "@preact/signals";
import type { Coordinate } from "ol/coordinate";
import Feature from "ol/Feature";
import LineString from "ol/geom/LineString";
import type Polygon from "ol/geom/Polygon";
import DragPan from "ol/interaction/DragPan";
import Draw from "ol/interaction/Draw";
import type Interaction from "ol/interaction/Interaction";
import Pointer from "ol/interaction/Pointer";
import VectorLayer from "ol/layer/Vector";
import type MapBrowserEvent from "ol/MapBrowserEvent";
import VectorSource from "ol/source/Vector";
import { Circle, Fill, Stroke as Line, Style } from "ol/style";
import { paint } from "../actions";
import * as store from "../store";
import type { Pair, Stroke } from "../types";
import { placeAt, resolution, view } from "./view";

const ERASER_COLOUR = "#ffffffb0";
const MOST_POINTS = 5000;
// In screen pixels: a right click may slip this far and still not be a drag.
const SLIP = 4;

const sketches = new VectorSource();
export const sketchLayer = new VectorLayer({ source: sketches, className: "sketch-layer" });

export function dropSketches(upToRevision: number): void {
  const saved = sketches.getFeatures().filter((each) => each.get("revision") <= upToRevision);
  sketches.removeFeatures(saved);
}

async function commit(sketch: Feature, stroke: Stroke): Promise<void> {
  store.showStrokes.value = true;
  if (await paint(stroke)) sketch.set("revision", store.revision.value);
  else sketches.removeFeature(sketch);
}

const toPoints = (path: Coordinate[]) => path.map(([x = 0, y = 0]): Pair => [x, -y]);
const buttonOf = (event: MapBrowserEvent) => (event.originalEvent as PointerEvent).button;
const draws = (event: MapBrowserEvent) => buttonOf(event) === 0 && !store.holdingSpace.value;

function brush(): Interaction {
  let current: { path: LineString; sketch: Feature; code: number; radius: number } | null = null;

  function start(event: MapBrowserEvent): boolean {
    const tool = store.tool.value;
    const ink = tool === "eraser" ? { code: 0, colour: ERASER_COLOUR } : store.activeClass.value;
    if (!ink || !draws(event) || (tool !== "brush" && tool !== "eraser")) return false;
    view.cancelAnimations(); // or the image would slide under the brush
    const path = new LineString([event.coordinate, event.coordinate]);
    const sketch = new Feature(path);
    const radius = (store.brushSize.value * resolution()) / 2;
    sketch.setStyle(
      (_, scale) =>
        new Style({ stroke: new Line({ color: ink.colour, width: (2 * radius) / scale }) }),
    );
    sketches.addFeature(sketch);
    current = { path, sketch, code: ink.code, radius };
    return true;
  }

  function finish(): boolean {
    if (current) {
      const { path, sketch, code, radius } = current;
      const points = toPoints((path.simplify(resolution() / 4) as LineString).getCoordinates());
      commit(sketch, { tool: "brush", code, radius, points });
    }
    current = null;
    return false;
  }

  function extend(event: MapBrowserEvent): void {
    current?.path.appendCoordinate(event.coordinate);
    if (current && current.path.getFlatCoordinates().length > 2 * MOST_POINTS) {
      finish();
    }
  }

  return new Pointer({ handleDownEvent: start, handleDragEvent: extend, handleUpEvent: finish });
}

function polygonStyle(colour = "#ffffff"): Style {
  const edge = new Line({ color: "#ffffff", width: 1.5 });
  const corner = new Circle({ radius: 4, fill: new Fill({ color: colour }), stroke: edge });
  return new Style({ fill: new Fill({ color: `${colour}99` }), stroke: edge, image: corner });
}

function polygon(): Interaction {
  const style = () => polygonStyle(store.activeClass.value?.colour);
  const draw = new Draw({ type: "Polygon", source: sketches, condition: draws, style });
  let drawing = false;
  draw.on(["drawstart", "drawend", "drawabort"], ({ type }) => {
    drawing = type === "drawstart";
  });
  draw.on("drawend", ({ feature }) => {
    const [ring = []] = (feature.getGeometry() as Polygon).getCoordinates();
    const code = store.activeClass.value?.code ?? 0;
    feature.setStyle(style());
    commit(feature, { tool: "polygon", code, points: toPoints(ring) });
  });
  const keys: Record<string, () => void> = {
    Enter: () => draw.finishDrawing(),
    Escape: () => draw.abortDrawing(),
    Backspace: () => draw.removeLastPoint(),
  };
  document.addEventListener("keydown", (event) => {
    const action = drawing && keys[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  effect(() => draw.setActive(store.tool.value === "polygon" && !!store.activeClass.value));
  return draw;
}

/** A right click with any tool, or a click with its own. */
function inspector(): Interaction {
  let pressed: number[] = [];
  return new Pointer({
    stopDown: () => false,
    handleDownEvent: (event) => {
      pressed = event.pixel;
      return buttonOf(event) === 2 || (store.tool.value === "inspect" && draws(event));
    },
    handleUpEvent: (event) => {
      const still = event.pixel.every((at, axis) => Math.abs(at - (pressed[axis] ?? 0)) <= SLIP);
      if (still) store.inspected.value = placeAt(event.coordinate);
      return false;
    },
  });
}

function pan(): Interaction {
  const idle = () => store.tool.value === "pan" || store.tool.value === "inspect";
  return new DragPan({ condition: (event) => !draws(event) || idle() });
}

/** The last gets each event first. */
export const tools = () => [pan(), inspector(), polygon(), brush()];
