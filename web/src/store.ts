// What the page shows in every workspace, as signals.

import { computed, signal } from "@preact/signals";
import { get } from "./api";
import type { ImageFacts, Opening, ProjectState } from "./types";

export type Pair = [number, number];
export interface Place {
  row: number;
  column: number;
}
export interface Notice {
  text: string;
  /** A button's label, and what it does. */
  action?: [string, () => unknown];
  /** If it holds only until the next change. */
  revision?: number;
}

export const opening = await get<Opening>("opening");
// The tab's history keeps the picture through a reload.
export const image = signal(await get<ImageFacts>("scene", { picture: Number(history.state) }));
export const picture = computed(() => image.value.number);
export const display = signal(image.value.display);
export const state = signal(await get<ProjectState>("state"));
export const revision = computed(() => state.value.revision);

export const connected = signal(true);
/** Pictures that failed to come are asked for again when this changes. */
export const reconnections = signal(0);
export const notice = signal<Notice | null>(null);
export const dialog = signal<"export" | "keys" | null>(null);

export const holdingSpace = signal(false);
export const stroking = signal(false);
export const pointer = signal<Place | null>(null);
export const magnification = signal(1);
