// The keyboard.

import { addClass, chooseClass, redo, suggest, undo } from "./actions";
import { fitImage, zoomBy } from "./map/view";
import * as store from "./store";

function resizeBrush(factor: number): void {
  const [least, most] = store.BRUSH_RANGE;
  const size = store.brushSize.value * factor;
  store.brushSize.value = Math.min(
    Math.max((factor > 1 ? Math.ceil : Math.floor)(size), least),
    most,
  );
}

function use(tool: store.Tool) {
  return () => {
    store.tool.value = tool;
  };
}

/** The same key again shows the bare image. */
function toggle(overlay: store.Overlay) {
  return () => {
    store.overlay.value = store.overlay.value === overlay ? "none" : overlay;
  };
}

function toggleStrokes(): void {
  store.showStrokes.value = !store.showStrokes.value;
}

function showKeys(): void {
  store.dialog.value = "keys";
}

function clearMarks(): void {
  store.beacon.value = store.inspected.value = null;
}

/** Keys, what they do, and the action; those with none are handled where they apply. */
export const SHORTCUTS: Record<string, [string, string, (() => unknown)?][]> = {
  Paint: [
    ["B", "Brush", use("brush")],
    ["P", "Polygon", use("polygon")],
    ["E", "Eraser", use("eraser")],
    ["[", "Smaller brush", () => resizeBrush(0.8)],
    ["]", "Larger brush", () => resizeBrush(1.25)],
    ["1–9", "Choose a class"],
    ["A", "Add a class", addClass],
    ["Ctrl Z", "Undo", undo],
    ["Ctrl Y", "Redo", redo],
  ],
  Look: [
    ["M", "Map, on or off", toggle("map")],
    ["C", "Confidence", toggle("confidence")],
    ["F", "Fits no class", toggle("misfit")],
    ["X", "Exported map", toggle("exported")],
    ["S", "Strokes, on or off", toggleStrokes],
    ["I", "Inspect (or right-click)", use("inspect")],
    ["N", "Where to label next", suggest],
    ["Escape", "Clear the marks", clearMarks],
  ],
  Move: [
    ["H", "Pan (or right-drag)", use("pan")],
    ["Space", "Pan while held"],
    ["+", "Zoom in", () => zoomBy(1)],
    ["-", "Zoom out", () => zoomBy(-1)],
    ["0", "Whole image", fitImage],
    ["?", "These keys", showKeys],
  ],
};

const ALIASES: Record<string, string> = { "=": "+", "Ctrl Shift Z": "Ctrl Y" };

function nameOf(event: KeyboardEvent): string {
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const control = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr types [ and ]
  const name = control ? `Ctrl ${event.shiftKey ? "Shift " : ""}${key}` : key;
  return ALIASES[name] ?? name;
}

function onKeyDown(event: KeyboardEvent): void {
  const focused = event.target as Element;
  if (event.defaultPrevented || store.dialog.value) return;
  if (focused.matches("input[type=text], select")) return;
  if (event.altKey && /^[a-z0-9]$/i.test(event.key)) return;
  const name = nameOf(event);
  const numbered = /^[1-9]$/.test(name) && store.classes.value[Number(name) - 1];
  const action = Object.values(SHORTCUTS)
    .flat()
    .find(([keys]) => keys === name)?.[2];
  // Off the map, the space bar presses the focused button as usual.
  if (name === " " && store.pointer.value) store.holdingSpace.value = true;
  else if (numbered) chooseClass(numbered.code);
  else if (action) action();
  else return;
  event.preventDefault();
}

export function listenToKeys(): void {
  addEventListener("keydown", onKeyDown);
  addEventListener("keyup", (event) => {
    if (event.key !== " " || !store.holdingSpace.value) return;
    store.holdingSpace.value = false;
    event.preventDefault();
  });
  addEventListener("blur", () => {
    store.holdingSpace.value = false;
  });
}
