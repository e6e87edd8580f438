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
import { IconButton, Slider } from "./parts";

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
        onInput={(size) => {
          store.brushSize.value = size;
        }}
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

function Messages() {
  useSignalEffect(() => {
    if (!store.notice.value) return;
    const timer = setTimeout(() => {
      store.notice.value = "";
    }, NOTICE_MS);
    return () => clearTimeout(timer);
  });
  const { overview, trouble } = store.state.value;
  const lost =
    !store.connected.value &&
    "The server has stopped, so new strokes cannot be saved. Earlier ones are safe: run " +
      "bayesight paint again and open its new address.";
  const alert = lost || store.notice.value || trouble;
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
