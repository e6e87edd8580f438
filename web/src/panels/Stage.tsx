// The map, and what floats over it.

import { useSignalEffect } from "@preact/signals";
import { Maximize, Minus, Plus } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { percent, some } from "../format";
import { corners, finishOutline } from "../map/outline";
import { fitImage, zoomBy } from "../map/view";
import { createViewer } from "../map/viewer";
import { stalled, unsaved } from "../saving";
import * as store from "../store";
import type { Workspace } from "./Page";
import { IconButton } from "./parts";

const NOTICE_MS = 10_000;

function Position() {
  const [at, { transform }] = [store.pointer.value, store.image.value];
  if (!at) return null;
  const parts = [`row ${at.row}, column ${at.column}`];
  if (transform) {
    const [a, b, c, d, e, f] = transform;
    const [x, y] = [at.column + 0.5, at.row + 0.5];
    const digits = Math.min(Math.max(Math.ceil(-Math.log10(Math.hypot(a, d))), 0), 12);
    parts.push([a * x + b * y + c, d * x + e * y + f].map((v) => v.toFixed(digits)).join(", "));
  }
  return <p class="floating position">{parts.join(" · ")}</p>;
}

function notSaving(): string {
  const waiting = stalled.value && `${some(unsaved.value, "unsaved change")} waiting here. `;
  if (store.connected.value) {
    return waiting && `${stalled.value} ${waiting}Make room on the disk, and keep this tab open.`;
  }
  return (
    `The server does not answer, so new work cannot be saved. ${waiting}If it has stopped, ` +
    "run its command again and open the new address, which has all that was saved."
  );
}

function Notice() {
  useSignalEffect(() => {
    if (!store.notice.value) return;
    const timer = setTimeout(() => (store.notice.value = null), NOTICE_MS);
    return () => clearTimeout(timer);
  });
  const { text, action, revision = store.revision.value } = store.notice.value ?? {};
  if (!text || revision !== store.revision.value) return null;
  const act = () => {
    store.notice.value = null;
    action?.[1]();
  };
  return (
    <p class="floating alert" role="status">
      {text}
      {action && (
        <button type="button" class="link" onClick={act}>
          {action[0]}
        </button>
      )}
    </p>
  );
}

function Messages() {
  const { overview, trouble } = store.state.value;
  const alert = notSaving() || trouble;
  return (
    <div class="messages">
      {alert && (
        <p class="floating alert" role="alert">
          {alert}
        </p>
      )}
      <Notice />
      {overview < 1 && !trouble && (
        <p class="floating">Reading the whole scene for zooming out: {percent(overview)}</p>
      )}
    </div>
  );
}

function Zoom() {
  return (
    <>
      <IconButton icon={Minus} label="Zoom out" keys="-" repeats onClick={() => zoomBy(-1)} />
      <span class="zoom">{Math.max(Math.round(100 * store.magnification.value), 1)}%</span>
      <IconButton icon={Plus} label="Zoom in" keys="+" repeats onClick={() => zoomBy(1)} />
      <IconButton icon={Maximize} label="Whole image" keys="0" onClick={fitImage} />
    </>
  );
}

function Caption({ workspace }: { workspace: Workspace }) {
  return (
    <p class="floating caption">
      {corners.value.length < 3 ? (
        <workspace.Caption />
      ) : (
        <>
          Backspace takes back a corner, and Escape all of them.
          <button type="button" class="link" onClick={finishOutline}>
            Finish (Enter)
          </button>
        </>
      )}
    </p>
  );
}

export function Stage({ workspace }: { workspace: Workspace }) {
  const [target, scale] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  useLayoutEffect(() => {
    if (target.current && scale.current) {
      return createViewer(target.current, scale.current, workspace.equip);
    }
  }, []);
  return (
    <main class="stage">
      <div class="map" ref={target} tabIndex={-1} />
      <div class="floating toolbar" role="toolbar" aria-label="Tools">
        {workspace.Tools && <workspace.Tools />}
        <Zoom />
      </div>
      <Messages />
      <footer>
        <Position />
        <div ref={scale} class="scale" />
        <Caption workspace={workspace} />
      </footer>
    </main>
  );
}
