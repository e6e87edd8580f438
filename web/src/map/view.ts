// The view, in image pixels: x is the column, and y is minus the row.

import type { Coordinate } from "ol/coordinate";
import type { Extent } from "ol/extent";
import Projection from "ol/proj/Projection";
import View from "ol/View";
import { scene, state } from "../store";
import type { Area, Place } from "../types";

export const TILE = 512;
export const COARSEST_LEVEL = Math.max(
  Math.ceil(Math.log2(Math.max(scene.width, scene.height) / TILE)),
  0,
);
const MARGIN = [64, 20, 48, 20];
const MOVE_MS = 250;

export const imageExtent: Extent = [0, -scene.height, scene.width, 0];
export const projection = new Projection({
  code: "image",
  units: "pixels",
  extent: imageExtent,
  metersPerUnit: 1,
  getPointResolution: (resolution) => resolution * (scene.metresPerPixel ?? 1),
});
export const view = new View({
  projection,
  center: [scene.width / 2, -scene.height / 2],
  resolution: 1,
  minResolution: 1 / 64,
  maxResolution: Math.max(scene.width / 256, scene.height / 256, 1),
  extent: imageExtent,
  constrainOnlyCenter: true,
  enableRotation: false,
});

export const resolution = () => view.getResolution() ?? 1;
export const centreOf = ({ row, column }: Place): Coordinate => [column + 0.5, -row - 0.5];

export function placeAt([x = -1, y = 1]: Coordinate): Place | null {
  const [row, column] = [Math.floor(-y), Math.floor(x)];
  const inside = row >= 0 && column >= 0 && row < scene.height && column < scene.width;
  return inside ? { row, column } : null;
}

/** The level with about one pixel for each on the screen. */
export function levelFor(pixelsPerScreenPixel: number): number {
  return Math.max(Math.ceil(Math.log2(pixelsPerScreenPixel) - 0.5), 0);
}

/** The part of the image that an extent covers. */
export function areaOf([west = 0, south = 0, east = 0, north = 0]: Extent, level: number): Area {
  const step = 2 ** level;
  const top = Math.floor(Math.max(-north, 0) / step);
  const left = Math.floor(Math.max(west, 0) / step);
  const height = Math.max(Math.ceil(Math.min(-south, scene.height) / step) - top, 1);
  const width = Math.max(Math.ceil(Math.min(east, scene.width) / step) - left, 1);
  return { level, top, left, height, width };
}

export function extentOf({ level, top, left, height, width }: Area): Extent {
  return [left, -top - height, left + width, -top].map((edge) => edge * 2 ** level);
}

export const visibleArea = () => areaOf(view.calculateExtent(), levelFor(resolution()));
export const fitImage = () => view.fit(imageExtent, { padding: MARGIN, duration: MOVE_MS });

/** A large scene opens at full size in its middle, since all of it takes a while to read. */
export function firstView(): void {
  if (state.value.overview === 1) view.fit(imageExtent, { padding: MARGIN });
}

export function zoomBy(steps: number): void {
  view.animate({ zoom: (view.getZoom() ?? 0) + steps, duration: MOVE_MS });
}

/** Close enough to tell single pixels apart. */
export function goTo(place: Place): void {
  const closer = Math.min(resolution(), 1 / 3);
  view.animate({ center: centreOf(place), resolution: closer, duration: 2 * MOVE_MS });
}
