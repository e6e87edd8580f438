// The points of the sample, the one in view, and their answers.

import { effect, type ReadonlySignal, signal } from "@preact/signals";
import { get } from "../../api";
import { foreseen, save } from "../../saving";
import type { Pair } from "../../store";
import type { CheckState } from "../../types";

export const UNCLEAR = -1;

export const state = foreseen as ReadonlySignal<CheckState>;
/** The corners of each point's pixel of the map. */
export const outlines = await get<Pair[][]>("outlines");
export const point = signal(Math.max(state.value.answers.indexOf(null), 0));
/** The class that Enter would give, for those beyond the digits. */
export const highlighted = signal<number | null>(null);

export function step(steps: number): void {
  point.value = Math.min(Math.max(point.value + steps, 0), outlines.length - 1);
}

export function highlight(steps: number): void {
  const count = state.value.classes.length;
  highlighted.value = ((highlighted.value ?? (steps > 0 ? -1 : 0)) + steps + count) % count;
}

/** Then on to the next point that has no answer. */
export function answer(choice: number | null): void {
  const at = point.value;
  if (choice === null || choice >= state.value.classes.length) return;
  save<CheckState>({
    method: "PUT",
    path: "answer",
    content: { point: at, choice },
    foresee: (now) => ({ ...now, answers: now.answers.with(at, choice) }),
  });
  const { answers } = state.value;
  point.value = [answers.indexOf(null, at), answers.indexOf(null), at].find((n) => n >= 0) ?? at;
  highlighted.value = null;
}

// An undo or a redo goes to the point whose answer it changes.
let before = state.value.answers;
effect(() => {
  const { answers } = state.value;
  const changed = answers.findIndex((choice, n) => choice !== before[n]);
  if (changed >= 0) point.value = changed;
  before = answers;
});
