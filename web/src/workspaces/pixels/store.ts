// What the painting page shows, as signals.

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { foreseen } from "../../saving";
import { type Pair, type Place, picture } from "../../store";
import type { Insight, PaintState, PixelFacts, Settling, Spot, ViewArea } from "../../types";

export type Tool = "brush" | "polygon" | "eraser" | "inspect" | "pan";
export type Overlay = "map" | "confidence" | "misfit" | "none";

export const state = foreseen as ReadonlySignal<PaintState>;

export const tool = signal<Tool>("brush");
/** In screen pixels. */
export const brushSize = signal(16);
export const BRUSH_RANGE: Pair = [2, 120];

export const overlay = signal<Overlay>("map");
export const opacity = signal(0.55);
export const showStrokes = signal(true);
/** Under a map, the image's own colours would mix with those of the classes. */
export const muteImage = signal(true);

/** The map on the screen, and which model drew it. */
export const shown = signal<{ area: ViewArea; revision: number; model: string } | null>(null);
export const settled = computed(() => shown.value?.model === "full");
export const settling = signal<Settling | null>(null);
/** Counts the times that the full model has finished a view. */
export const settlements = signal(0);

/** Each says whether it speaks of the full model. */
export const insight = signal<(Insight & { settled: boolean }) | null>(null);
export const pixel = signal<(PixelFacts & { settled: boolean }) | null>(null);
export const scatterAxes = signal<Pair | null>(null);

export const inspected = signal<Spot | null>(null);
/** A place that the view goes to and rings. */
export const beacon = signal<Spot | null>(null);

export const inView = (spot: ReadonlySignal<Spot | null>) =>
  computed((): Place | null => (spot.value?.picture === picture.value ? spot.value : null));
