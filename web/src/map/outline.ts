// An outline that is clicked corner by corner: a polygon, a zone or a line.

import { signal } from "@preact/signals";
import { type Coordinate, distance } from "ol/coordinate";
import Feature from "ol/Feature";
import MultiPoint from "ol/geom/MultiPoint";
import Polygon from "ol/geom/Polygon";
import VectorLayer from "ol/layer/Vector";
import type OpenLayersMap from "ol/Map";
import VectorSource from "ol/source/Vector";
import { Circle, Fill, Stroke, Style } from "ol/style";
import { clicks, marks } from "./gestures";
import { watch } from "./lifetime";
import { resolution } from "./view";

// In screen pixels: a click this near the first or the last corner closes the outline.
const CLOSING = 4;

export interface Outlining {
  colour: string;
  /** Two corners make a line, which is then finished. Otherwise it takes three or more. */
  line?: boolean;
  finish: (corners: Coordinate[]) => unknown;
}

export const corners = signal<Coordinate[]>([]);
let current = (): Outlining | null => null;

export function dropCorner(): void {
  corners.value = corners.value.slice(0, -1);
}

export function finishOutline(): void {
  const [outlining, all] = [current(), corners.value];
  if (!outlining || all.length < (outlining.line ? 2 : 3)) return;
  corners.value = [];
  outlining.finish(all);
}

function addCorner(at: Coordinate): void {
  const ends = [corners.value[0], corners.value.at(-1)];
  const closes = ends.some((end) => end && distance(end, at) <= CLOSING * resolution());
  if (!closes) corners.value = [...corners.value, at];
  if (closes || current()?.line) finishOutline();
}

export function outlineStyle(colour: string): Style {
  const edge = new Stroke({ color: "#ffffff", width: 1.5 });
  const corner = new Circle({ radius: 4, fill: new Fill({ color: colour }), stroke: edge });
  return new Style({ fill: new Fill({ color: `${colour}99` }), stroke: edge, image: corner });
}

/** `outlining` gives null while another tool is in use. */
export function addOutliner(map: OpenLayersMap, outlining: () => Outlining | null): void {
  const [source, hovered] = [new VectorSource(), signal<Coordinate[]>([])];
  const layer = new VectorLayer({ source, zIndex: 9 });
  current = outlining;
  map.addLayer(layer);
  map.addInteraction(clicks((event) => marks(event) && !!outlining(), addCorner));
  map.on("pointermove", ({ coordinate }) => {
    hovered.value = corners.value.length ? [coordinate] : [];
  });
  watch(() => {
    const now = outlining();
    if (!now && corners.value.length) corners.value = [];
    source.clear();
    if (!now || !corners.value.length) return;
    const ring = [...corners.value, ...hovered.value, ...corners.value.slice(0, 1)];
    layer.setStyle(outlineStyle(now.colour));
    source.addFeatures([new Polygon([ring]), new MultiPoint(ring)].map((g) => new Feature(g)));
  });
}
