// The map, and what floats over it.

import { useSignalEffect } from "@preact/signals";
import {
  Brush,
  Crosshair,
  Eraser,
  Hand,
  type LucideIcon,
  Maximize,
  Minus,
  Pentagon,
  Plus,
} from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { percent } from "../format";
import { fitImage, zoomBy } from "../map/view";
import { createViewer } from "../map/viewer";
import * as store from "../store";
import { Caption } from "./Caption";
import { IconButton, into, Slider } from "./parts";

const NOTICE_MS = 7000;
const TOOLS: [store.Tool, string, string, LucideIcon][] = [
  ["brush", "Brush", "B", Brush],
  ["polygon", "Polygon", "P", Pentagon],
  ["eraser", "Eraser", "E", Eraser],
  ["inspect", "Inspect a pixel", "I", Crosshair],
  ["pan", "Pan", "H", Hand],
];

function Toolbar() {
  return (
    <div class="floating toolbar" role="toolbar" aria-label="Tools">
      {TOOLS.map(([name, label, keys, icon]) => (
        <IconButton
          key={name}
          {...{ icon, label, keys }}
          pressed={store.tool.value === name}
          onClick={() => {
            store.tool.value = name;
          }}
        />
      ))}
      <hr />
      <span title="Brush size ([ and ])">Size</span>
      <Slider
        label="Brush size"
        value={store.brushSize.value}
        range={store.BRUSH_RANGE}
        step={1}
        onInput={into(store.brushSize)}
      />
      <hr />
      <IconButton icon={Minus} label="Zoom out" keys="-" onClick={() => zoomBy(-1)} />
      <span class="zoom">{Math.max(Math.round(100 * store.magnification.value), 1)}%</span>
      <IconButton icon={Plus} label="Zoom in" keys="+" onClick={() => zoomBy(1)} />
      <IconButton icon={Maximize} label="Whole image" keys="0" onClick={fitImage} />
    </div>
  );
}

function Position() {
  const at = store.pointer.value;
  if (!at) return null;
  const parts = [`row ${at.row}, column ${at.column}`];
  if (store.scene.place) {
    const [a, b, c, d, e, f] = store.scene.place.transform;
    const [x, y] = [at.column + 0.5, at.row + 0.5];
    const digits = Math.min(Math.max(Math.ceil(-Math.log10(Math.hypot(a, d))), 0), 12);
    parts.push([a * x + b * y + c, d * x + e * y + f].map((v) => v.toFixed(digits)).join(", "));
  }
  return <p class="floating position">{parts.join(" · ")}</p>;
}

function notSaving(): string {
  const count = store.stalled.value ? store.unsaved.value : 0;
  const waiting = count
    ? `${count} unsaved stroke${count > 1 ? "s are" : " is"} waiting here. `
    : "";
  if (store.connected.value) {
    return (
      waiting && `${store.stalled.value} ${waiting}Make room on the disk, and keep this tab open.`
    );
  }
  return (
    `The server does not answer, so new strokes cannot be saved. ${waiting}If it has stopped, ` +
    "run bayesight paint again and open its new address, which has all that was saved."
  );
}

function Messages() {
  useSignalEffect(() => {
    if (!store.notice.value) return;
    const timer = setTimeout(() => {
      store.notice.value = "";
    }, NOTICE_MS);
    return () => clearTimeout(timer);
  });
  const { overview, trouble } = store.state.value;
  const alert = notSaving() || store.notice.value || trouble;
  return (
    <div class="messages">
      {alert && (
        <p class="floating alert" role="alert">
          {alert}
        </p>
      )}
      {overview < 1 && !trouble && (
        <p class="floating">Reading the whole scene for zooming out: {percent(overview)}</p>
      )}
    </div>
  );
}

export function Stage() {
  const target = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (target.current) createViewer(target.current);
  }, []);
  return (
    <main class="stage">
      <div class="map" ref={target} tabIndex={-1} />
      <Toolbar />
      <Messages />
      <Caption />
      <Position />
    </main>
  );
}
