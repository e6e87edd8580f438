// What the user can do in every workspace.

import { batch, effect } from "@preact/signals";
import { get, pause, send } from "./api";
import { corners, dropCorner } from "./map/outline";
import { command, latestOnly, refresh } from "./saving";
import { dialog, display, image, notice, opening, type Pair, picture, state } from "./store";
import type { Display, ImageFacts, ViewArea } from "./types";

const DISPLAY_MS = 180;

/** Among several pictures it says what it did, since that may be out of sight. */
async function retrace(way: "undo" | "redo"): Promise<void> {
  const before = state.value.revision;
  if (!(await command("POST", way))) return;
  const { undo: redone, redo: undone, revision } = state.value;
  const [verb, edit] = way === "undo" ? ["Undone", undone] : ["Redone", redone];
  if (opening.pictures.length > 1 && edit && revision !== before) {
    notice.value = { text: `${verb}: ${edit}`, revision };
  }
}

/** In an unfinished outline, it takes back the last corner. */
export const undo = () => (corners.value.length ? dropCorner() : retrace("undo"));
export const redo = () => retrace("redo");

/** Null goes back to the first display. With `stretch`, the limits are found afresh. */
export const setDisplay = latestOnly(async (look: Display | null, stretch?: ViewArea | true) => {
  const own = { picture: picture.value };
  if (look && stretch) {
    const wanted = { bands: look.bands, clip: look.clip, area: stretch === true ? null : stretch };
    look = { ...look, limits: await send<Pair[]>("POST", "stretch", { ...own, ...wanted }) };
  }
  display.value = look ?? image.value.firstDisplay;
  await Promise.all([send("PUT", "display", { ...own, display: look }), pause(DISPLAY_MS)]);
});

/** It may be ahead of the picture shown, or be one that could not be opened. */
let wantedPicture = picture.value;

const openPicture = latestOnly(async (number: number) => {
  const facts = await get<ImageFacts>("scene", { picture: number });
  await refresh();
  history.replaceState(number, "");
  batch(() => {
    image.value = facts;
    display.value = facts.display;
    corners.value = [];
  });
});

export async function showPicture(number: number): Promise<void> {
  const next = Math.min(Math.max(number, 0), opening.pictures.length - 1);
  if (next === wantedPicture && next === picture.value) return;
  wantedPicture = next;
  await openPicture(next);
}

export const stepPicture = (steps: number) => showPicture(wantedPicture + steps);

export function showExports(): void {
  dialog.value = "export";
}

export const startExport = (labelsOnly: boolean) => command("POST", "export", { labelsOnly });
export const cancelExport = () => command("DELETE", "export");

/** Shows the last export if it still stands; otherwise starts one. */
export async function openExport(labelsOnly: boolean): Promise<void> {
  const last = state.value.export;
  const stands = last?.status === "running" || (last?.status === "done" && last.current);
  if (stands || (await startExport(labelsOnly))) showExports();
}

/** Tell of an export that ends while its dialog is closed. */
export function watchExports(): void {
  let running = false;
  effect(() => {
    const job = state.value.export;
    if (running && job && job.status !== "running" && dialog.peek() !== "export") {
      const text = job.status === "done" ? `${job.name} is ready.` : `The export ${job.status}.`;
      notice.value = { text: `${text} ${job.error}`, action: ["Show", showExports] };
    }
    running = job?.status === "running";
  });
}
