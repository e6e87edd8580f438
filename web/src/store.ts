// Everything that the page shows, as signals.

import { computed, signal } from "@preact/signals";
import { get } from "./api";
import type { Insight, PaintClass, Pair, Pixel, Place, Scene, State } from "./types";

export type Tool = "brush" | "polygon" | "eraser" | "inspect" | "pan";
export type Overlay = "map" | "confidence" | "misfit" | "exported" | "none";

const [described, opened] = await Promise.all([get<Scene>("scene"), get<State>("state")]);

export const scene = described;
export const state = signal(opened);
export const revision = computed(() => state.value.revision);
export const classes = computed(() => state.value.classes);
export const paintedClasses = computed(() => classes.value.filter((each) => each.pixels > 0));
export const exportedMap = computed(() => {
  const last = state.value.export;
  return last?.status === "done" && last.files.includes("map.tif") ? last.folder : null;
});
export const connected = signal(true);
/** Pictures that failed to come are asked for again when this changes. */
export const reconnections = signal(0);
export const unsaved = signal(0);
/** Why a stroke is waiting to be sent again, if one is. */
export const stalled = signal("");
export const lastSaved = signal(true);
export const notice = signal("");

export const chosenCode = signal(0);
export const activeClass = computed(() => classOf(chosenCode.value) ?? classes.value[0]);
export const tool = signal<Tool>("brush");
export const holdingSpace = signal(false);
/** In screen pixels. */
export const brushSize = signal(16);
export const BRUSH_RANGE: Pair = [2, 120];

export const display = signal(scene.display);
export const overlay = signal<Overlay>("map");
export const opacity = signal(0.55);
export const showStrokes = signal(true);
/** Under a map, the image's own colours would mix with those of the classes. */
export const muteImage = signal(true);
export const pointer = signal<Place | null>(null);
export const magnification = signal(1);

export const insight = signal<Insight>({});
export const scatterAxes = signal<Pair | null>(null);
export const inspected = signal<Place | null>(null);
export const pixel = signal<Pixel | null>(null);
/** A place that the view goes to and rings. */
export const beacon = signal<Place | null>(null);
export const dialog = signal<"export" | "keys" | null>(null);

export function classOf(code: number): PaintClass | undefined {
  return classes.value.find((each) => each.code === code);
}
