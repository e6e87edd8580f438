// Drawing on the map. A stroke stays as a sketch until the server's picture of it arrives.

import type { Coordinate } from "ol/coordinate";
import Feature from "ol/Feature";
import LineString from "ol/geom/LineString";
import Polygon from "ol/geom/Polygon";
import Pointer from "ol/interaction/Pointer";
import VectorLayer from "ol/layer/Vector";
import type OpenLayersMap from "ol/Map";
import type MapBrowserEvent from "ol/MapBrowserEvent";
import VectorSource from "ol/source/Vector";
import { Stroke as Line, Style } from "ol/style";
import { activeClass } from "../../classes";
import { buttonOf, clicks, endedTyping, marks, pinches, slipped } from "../../map/gestures";
import { overviewStep, servedLayer } from "../../map/layers";
import { watch } from "../../map/lifetime";
import { addOutliner, outlineStyle } from "../../map/outline";
import { flipped, goTo, placeAt, resolution, view } from "../../map/view";
import { marker } from "../../map/viewer";
import { picture, revision, stroking } from "../../store";
import type { Stroke } from "../../types";
import { paint } from "./actions";
import * as store from "./store";

const ERASER = { code: 0, colour: "#ffffffb0" };
const MOST_POINTS = 5000;

let sketches = new VectorSource();

async function commit(sketch: Feature, stroke: Stroke): Promise<void> {
  const own = sketches;
  store.showStrokes.value = true;
  if (await paint(stroke)) sketch.set("revision", revision.value);
  else own.removeFeature(sketch);
}

function brush(): Pointer {
  let current: { path: LineString; sketch: Feature; code: number; radius: number } | null = null;
  let pressed: number[] = [];

  function start(at: Coordinate): boolean {
    const inks = { eraser: ERASER, brush: activeClass.value } as Record<string, typeof ERASER>;
    const ink = inks[store.tool.value];
    if (!ink) return false;
    view.cancelAnimations(); // or the image would slide under the brush
    const path = new LineString([at, at]);
    const sketch = new Feature(path);
    const radius = (store.brushSize.value * resolution()) / 2;
    sketch.setStyle(
      (_, scale) =>
        new Style({ stroke: new Line({ color: ink.colour, width: (2 * radius) / scale }) }),
    );
    sketches.addFeature(sketch);
    current = { path, sketch, code: ink.code, radius };
    stroking.value = true;
    return true;
  }

  function end(keep: boolean): boolean {
    if (current && keep) {
      const { path, sketch, code, radius } = current;
      const points = (path.simplify(resolution() / 4) as LineString).getCoordinates().map(flipped);
      commit(sketch, { tool: "brush", code, radius, points });
    } else if (current) sketches.removeFeature(current.sketch);
    current = null;
    stroking.value = false;
    return false;
  }

  function extend(event: MapBrowserEvent): void {
    if (pinches(event)) end(false);
    current?.path.appendCoordinate(event.coordinate);
    if (current && current.path.getFlatCoordinates().length > 2 * MOST_POINTS) {
      end(true);
      start(event.coordinate);
    }
  }

  stroking.value = false; // the picture may have changed under a stroke
  watch(() => {
    if (!stroking.value && current) end(false);
  });
  return new Pointer({
    handleDownEvent: (event) => {
      pressed = event.pixel;
      return marks(event) && start(event.coordinate);
    },
    handleDragEvent: extend,
    handleUpEvent: (event) =>
      end(!event.activePointers?.length && (!endedTyping() || slipped(pressed, event))),
  });
}

function polygon() {
  const ink = activeClass.value;
  if (!ink || store.tool.value !== "polygon") return null;
  const finish = (corners: Coordinate[]) => {
    const sketch = new Feature(new Polygon([corners]));
    sketch.setStyle(outlineStyle(ink.colour));
    sketches.addFeature(sketch);
    commit(sketch, { tool: "polygon", code: ink.code, points: corners.map(flipped) });
  };
  return { colour: ink.colour, finish };
}

/** A right click with any tool, or a click with its own. */
function inspector(): Pointer {
  return clicks(
    (event) => buttonOf(event) === 2 || (store.tool.value === "inspect" && marks(event)),
    (at) => {
      const place = placeAt(at);
      store.inspected.value = place && { ...place, picture: picture.value };
    },
  );
}

/** It is drawn even while hidden, so that the panels always have a map to speak of. */
function overlayLayer() {
  const layer = servedLayer({
    className: "overlay-layer",
    name: () => {
      const [name] = [store.overlay.value, revision.value, overviewStep.value];
      store.settlements.value;
      return name === "none" ? "map" : name;
    },
    onArrival: ({ headers, ...arrival }) => {
      store.shown.value = { ...arrival, model: headers.get("model") ?? "" };
    },
  });
  watch(() => layer.setOpacity(store.overlay.value === "none" ? 0 : store.opacity.value));
  return layer;
}

function strokesLayer() {
  const layer = servedLayer({
    className: "strokes-layer",
    name: () => {
      revision.value;
      return "strokes";
    },
    outlined: true,
    onArrival: (arrival) => {
      const saved = (sketch: Feature) => sketch.get("revision") <= arrival.revision;
      sketches.removeFeatures(sketches.getFeatures().filter(saved));
    },
  });
  watch(() => layer.setVisible(store.showStrokes.value));
  return layer;
}

function addBrushRing(map: OpenLayersMap, target: HTMLElement): void {
  const ring = Object.assign(document.createElement("div"), { className: "brush-ring" });
  map.getViewport()?.append(ring);
  watch(() => {
    ring.style.width = ring.style.height = `${store.brushSize.value}px`;
    ring.style.color = (store.tool.value === "brush" && activeClass.value?.colour) || "#fff";
  });
  target.addEventListener("pointermove", (event) => {
    const [x, y] = map.getEventPixel(event);
    ring.style.translate = `calc(${x}px - 50%) calc(${y}px - 50%)`;
  });
}

export function equip(map: OpenLayersMap, target: HTMLElement): void {
  const beacon = store.inView(store.beacon);
  store.shown.value = null;
  sketches = new VectorSource();
  map.getLayers().extend([overlayLayer(), strokesLayer(), new VectorLayer({ source: sketches })]);
  map.addOverlay(marker("beacon", beacon));
  map.addOverlay(marker("probe", store.inView(store.inspected)));
  map.getInteractions().extend([inspector(), brush()]); // the last gets each event first
  addOutliner(map, polygon);
  addBrushRing(map, target);
  map.on("rendercomplete", () => {
    target.dataset.model = store.shown.value?.model;
  });
  watch(() => {
    const model = store.shown.value?.model ?? "none";
    const mapped = store.overlay.value !== "none" && model !== "none";
    target.dataset.tool = store.tool.value;
    target.dataset.overlay = store.overlay.value;
    target.classList.toggle("muted", mapped && store.muteImage.value);
  });
  watch(() => {
    if (beacon.value) goTo(beacon.value);
  });
}
