// The clicks, and following the finder as it learns from them.

import { computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import { send } from "../../api";
import { activeClass, choices } from "../../classes";
import { foreseen, latestOnly, save, unsaved } from "../../saving";
import { type Place, picture, reconnections, revision } from "../../store";
import type { ObjectClick, ObjectsState, Outlining, PictureCount } from "../../types";

export type Tool = ObjectClick["kind"];

export const state = foreseen as ReadonlySignal<ObjectsState>;
export const tool = signal<Tool>("add");
export const showOutlines = signal(true);
export const clicks = computed(() => state.value.clicks[picture.value] ?? []);
export const examples = computed(
  () =>
    Object.values(state.value.clicks)
      .flat()
      .filter((each) => each.kind === "add").length,
);

/** Null from a change until the server has spoken of it. */
export const outlining = signal<Outlining | null>(null);
/** Of the outlines on the screen. */
export const found = signal<PictureCount | null>(null);

export function click(place: Place, kind: Tool): void {
  const content = { ...place, kind, code: kind === "name" ? activeClass.value?.code : 0 };
  const at = picture.value;
  const foresee = (now: ObjectsState) => ({
    ...now,
    clicks: { ...now.clicks, [at]: [...(now.clicks[at] ?? []), content] },
  });
  save({ method: "POST", path: `clicks/${at}`, content, foresee });
}

const subject = computed(() => `${picture.value} ${revision.value} ${unsaved.value}`);

const follow = latestOnly(async () => {
  const asked = subject.value;
  while (!unsaved.value) {
    const step = await send<Outlining>("POST", `outlining/${picture.value}`);
    if (asked !== subject.value) return;
    outlining.value = step;
    if (step.found || step.done) found.value = step.found;
    if (step.done || step.problem) return;
  }
});

effect(() => {
  subject.value;
  reconnections.value;
  outlining.value = null;
  untracked(follow);
});
effect(() => {
  picture.value;
  found.value = null;
});
effect(() => {
  if (choices.value) tool.value = "name";
});
