// The view of the picture, in its pixels: x is the column, and y is minus the row.

import type { Coordinate } from "ol/coordinate";
import type { Extent } from "ol/extent";
import Projection from "ol/proj/Projection";
import View from "ol/View";
import { image, type Pair, type Place } from "../store";
import type { ViewArea } from "../types";

const MARGIN = [64, 20, 56, 20];
const MOVE_MS = 250;

export const imageExtent = (): Extent => [0, -image.peek().height, image.peek().width, 0];
export const projection = new Projection({
  code: "image",
  units: "pixels",
  metersPerUnit: 1,
  getPointResolution: (resolution) => resolution * (image.peek().metresPerPixel ?? 1),
});

export let view = new View();

export function newView(): View {
  const { width, height } = image.peek();
  view = new View({
    projection,
    center: [width / 2, -height / 2],
    resolution: 1,
    minResolution: 1 / 64,
    maxResolution: Math.max(width / 256, height / 256, 1),
    extent: imageExtent(),
    constrainOnlyCenter: true,
    enableRotation: false,
  });
  return view;
}

export const resolution = () => view.getResolution() ?? 1;
export const centreOf = ({ row, column }: Place): Coordinate => [column + 0.5, -row - 0.5];
/** From the view's coordinates to (x, y) from the top left corner, or back. */
export const flipped = ([x = 0, y = 0]: Coordinate): Pair => [x, -y];

export function placeAt([x = -1, y = 1]: Coordinate): Place | null {
  const [row, column] = [Math.floor(-y), Math.floor(x)];
  const { width, height } = image.peek();
  return row >= 0 && column >= 0 && row < height && column < width ? { row, column } : null;
}

/** The level with about one pixel for each on the screen. */
export function levelFor(pixelsPerScreenPixel: number): number {
  return Math.max(Math.ceil(Math.log2(pixelsPerScreenPixel) - 0.5), 0);
}

/** The part of the picture that an extent covers. */
export function areaOf(extent: Extent, level: number): Omit<Required<ViewArea>, "scale"> {
  const [west = 0, south = 0, east = 0, north = 0] = extent;
  const [whole, step] = [image.peek(), 2 ** level];
  const top = Math.floor(Math.max(-north, 0) / step);
  const left = Math.floor(Math.max(west, 0) / step);
  const height = Math.max(Math.ceil(Math.min(-south, whole.height) / step) - top, 1);
  const width = Math.max(Math.ceil(Math.min(east, whole.width) / step) - left, 1);
  return { picture: whole.number, level, top, left, height, width };
}

export function extentOf({ level, top, left, height, width }: ViewArea): Extent {
  return [left, -top - height, left + width, -top].map((edge) => edge * 2 ** level);
}

export const visibleArea = () => areaOf(view.calculateExtent(), levelFor(resolution()));
export const fitAtOnce = () => view.fit(imageExtent(), { padding: MARGIN });
export const fitImage = () => view.fit(imageExtent(), { padding: MARGIN, duration: MOVE_MS });

export function zoomBy(steps: number): void {
  view.animate({ zoom: (view.getZoom() ?? 0) + steps, duration: MOVE_MS });
}

/** Close enough to tell single pixels apart. */
export function goTo(place: Place): void {
  const closer = Math.min(resolution(), 1 / 3);
  view.animate({ center: centreOf(place), resolution: closer, duration: 2 * MOVE_MS });
}
