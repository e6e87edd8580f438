// The keyboard, and what presses a button.

import { redo, stepPicture, undo } from "./actions";
import { corners, dropCorner, finishOutline } from "./map/outline";
import { fitImage, zoomBy } from "./map/view";
import { dialog, holdingSpace, opening, stroking } from "./store";

/** A key, what it does, and the action. "1–9" is given the digit's index. */
export type Shortcut = [string, string, ((index: number) => unknown)?];
export type Shortcuts = Record<string, Shortcut[]>;

export function showKeys(): void {
  dialog.value = "keys";
}

const PICTURES: Shortcut[] = [
  [",", "Previous picture", () => stepPicture(-1)],
  [".", "Next picture", () => stepPicture(1)],
];

export const SHARED: Shortcuts = {
  Everywhere: [
    ["Ctrl Z", "Undo", undo],
    ["Ctrl Y", "Redo", redo],
    ["Space", "Pan while held"],
    ["+", "Zoom in", () => zoomBy(1)],
    ["-", "Zoom out", () => zoomBy(-1)],
    ["0", "Whole image", fitImage],
    ...(opening.pictures.length > 1 ? PICTURES : []),
    ["?", "These keys", showKeys],
  ],
};

const WHILE_OUTLINING: Shortcut[] = [
  ["Enter", "", finishOutline],
  ["Backspace", "", dropCorner],
  ["Escape", "", () => (corners.value = [])],
];
const ALIASES: Record<string, string> = {
  "=": "+",
  "Ctrl Shift Z": "Ctrl Y",
  BracketLeft: "[",
  BracketRight: "]",
  Comma: ",",
  Period: ".",
  PageUp: ",",
  PageDown: ".",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Delete: "X",
};

/** Any other key that is held would answer for points and crossings that nobody has seen. */
const REPEATING = /^([-+[\],.←→↑↓]|Ctrl [YZ]|Backspace)$/;

/** By its letter; but by its place on the keyboard if that is not Latin, as on a Russian layout. */
function nameOf(event: KeyboardEvent): string {
  const latin = /^[ -~]+$/.test(event.key);
  const label = latin ? event.key : event.code.replace(/^(Key|Digit)/, "");
  const key = label.length === 1 ? label.toUpperCase() : label;
  const control = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr types [ and ]
  const name = control ? `Ctrl ${event.shiftKey ? "Shift " : ""}${key}` : key;
  return ALIASES[name] ?? name;
}

/** Whether the focused control needs this key itself. */
function belongsToControl({ target, key }: KeyboardEvent): boolean {
  const is = (selector: string) => (target as Element).matches(selector);
  if (is("input[type=text]")) return true;
  if (is("select, input[type=range]")) return /^(Arrow|Page|Home|End)/.test(key);
  const presses = key === "Enter" || (key === " " && !document.querySelector(".map:hover"));
  return presses && is("button, a, input[type=checkbox]");
}

export function listenToKeys(own: Shortcuts): void {
  const all = Object.values({ ...own, ...SHARED }).flat();
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") return event.preventDefault(); // on a button too
    if (dialog.value || event.isComposing || belongsToControl(event)) return;
    if (event.altKey && !event.ctrlKey && /^([a-z0-9]|Arrow.*)$/i.test(event.key)) return;
    const name = nameOf(event);
    // In the middle of a stroke, it is that stroke which is taken back, and no earlier one.
    if (stroking.value && /^(Ctrl Z|Escape)$/.test(name)) {
      stroking.value = false;
      return event.preventDefault();
    }
    const listed = /^[1-9]$/.test(name) ? "1–9" : name;
    const shortcuts = corners.value.length ? [...WHILE_OUTLINING, ...all] : all;
    const action = shortcuts.find(([keys]) => keys === listed)?.[2];
    if (name === " ") holdingSpace.value = true;
    else if (!action) return;
    else if (!event.repeat || REPEATING.test(name)) action(Number(name) - 1);
    event.preventDefault();
  });
  addEventListener("keyup", (event) => {
    if (event.key !== " " || !holdingSpace.value) return;
    holdingSpace.value = false;
    event.preventDefault();
  });
  addEventListener("blur", () => {
    holdingSpace.value = false;
  });
}

export function guardButtons(): void {
  // The second click of a double click would act on whatever the first put in its place.
  const isSecond = ({ detail, target }: MouseEvent) =>
    detail > 1 && (target as Element).closest("button:not([data-repeats])");
  addEventListener("mousedown", (event) => isSecond(event) && event.preventDefault()); // the focus
  const guard = (event: MouseEvent) => {
    // Only the keyboard leaves the focus on a button, or Space and Enter would press it again.
    const focused = document.activeElement as HTMLElement | null;
    if (event.detail && focused?.matches("button, input[type=checkbox]")) focused.blur();
    if (isSecond(event)) event.stopPropagation();
  };
  addEventListener("click", guard, { capture: true });
}
