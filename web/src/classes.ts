// The classes that the user makes. A change shows at once, even while it waits to be saved.

import { computed, signal } from "@preact/signals";
import { undo } from "./actions";
import type { Shortcut } from "./keys";
import { type Change, foreseen, save } from "./saving";
import { notice, opening, revision } from "./store";
import type { ClassChange, ClassState, ProjectState } from "./types";

type WithClasses = ProjectState & { classes: ClassState[] };

export const classes = computed(() => (foreseen.value as WithClasses).classes);
export const markedClasses = computed(() => classes.value.filter((each) => each.marks > 0));
export const chosenCode = signal(0);
export const activeClass = computed(() => classOf(chosenCode.value) ?? classes.value[0]);
/** The code of the class whose name is being typed. */
export const renaming = signal(0);
/** Counts the times that a class was chosen, even if it was the chosen one already. */
export const choices = signal(0);

export function classOf(code: number): ClassState | undefined {
  return classes.value.find((each) => each.code === code);
}

export function chooseClass(code: number): void {
  chosenCode.value = code;
  choices.value++;
}

function chooseNumbered(index: number): void {
  const entry = classes.value[index];
  if (entry) chooseClass(entry.code);
}

function change(request: Change<WithClasses>, foresee: (before: ClassState[]) => ClassState[]) {
  return save<WithClasses>({
    ...request,
    foresee: (now) => ({ ...now, classes: foresee(now.classes) }),
  });
}

export function addClass(): void {
  const now = classes.value;
  const code = 1 + opening.palette.findIndex((_, index) => !classOf(index + 1));
  const colour = opening.palette.find((spare) => now.every((each) => each.colour !== spare));
  if (!code || !colour) {
    notice.value = { text: `There are ${now.length} classes already, the limit.` };
    return;
  }
  const id = Math.max(0, ...now.map((each) => each.id)) + 1;
  const added = { code, id, name: `Class ${id}`, colour, weight: 1, marks: 0 };
  change({ method: "PUT", path: `classes/${code}` }, (before) =>
    before.some((each) => each.code === code) ? before : [...before, added],
  );
  chooseClass(code);
  renaming.value = code;
}

export function changeClass(code: number, content: Partial<ClassState> & ClassChange) {
  const dragged = content.name ? undefined : `${code} ${Object.keys(content)}`;
  return change({ method: "PATCH", path: `classes/${code}`, content, dragged }, (before) =>
    before.map((each) => (each.code === code ? { ...each, ...content } : each)),
  );
}

export async function removeClass({ code, name }: ClassState): Promise<void> {
  const others = (before: ClassState[]) => before.filter((each) => each.code !== code);
  if (!(await change({ method: "DELETE", path: `classes/${code}` }, others))) return;
  notice.value = { text: `Deleted ${name}.`, action: ["Undo", undo], revision: revision.value };
}

export const CLASS_KEYS: Shortcut[] = [
  ["1–9", "Choose a class", chooseNumbered],
  ["A", "Add a class", addClass],
  ["R", "Rename the class", () => (renaming.value = activeClass.value?.code ?? 0)],
];
