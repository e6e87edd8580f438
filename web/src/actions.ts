// What the user can do, and keeping the page in step with the server.

import { effect, untracked } from "@preact/signals";
import { CannotWrite, get, Refusal, send } from "./api";
import * as store from "./store";
import type { Area, Display, Insight, Pair, Pixel, Place, State, Stroke } from "./types";

const POLL_MS = { busy: 400, idle: 2500 };
const RETRY_MS = 1500;
const SLIDER_MS = 90;
// The map has the server to itself for this long after a stroke.
const INSIGHT_DELAY_MS = 150;
const MOST_SKIPPED = 30;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

export function complain(error: unknown): undefined {
  if (error instanceof Refusal) store.notice.value = error.message;
  else store.connected.value = false;
}

function accept(next: State): void {
  const now = store.state.value;
  if (!store.connected.value) store.reconnections.value++;
  store.connected.value = true;
  if (next.revision >= now.revision && JSON.stringify(next) !== JSON.stringify(now)) {
    store.state.value = next;
  }
}

let queue: Promise<unknown> = Promise.resolve();

/** Changes go one at a time, in order. The result says whether this one was saved. */
function enqueue(request: () => Promise<State>): Promise<boolean> {
  store.unsaved.value++;
  const done = queue
    .then(request)
    .then(accept)
    .then(() => true, complain)
    .finally(() => store.unsaved.value--);
  queue = done;
  return done.then((saved) => {
    store.lastSaved.value = !!saved;
    return !!saved;
  });
}

/** None is taken behind a waiting stroke: an undo that came minutes late would be a surprise. */
async function change(method: string, path: string, content?: object): Promise<boolean> {
  return !store.stalled.value && enqueue(() => send<State>(method, path, content));
}

/** Through a dropped connection or a full disk. A stroke that arrives twice does no harm. */
async function sendUntilSaved(stroke: Stroke): Promise<State> {
  try {
    for (;;) {
      try {
        return await send<State>("POST", "strokes", stroke);
      } catch (error) {
        if (error instanceof Refusal && !(error instanceof CannotWrite)) throw error;
        store.connected.value = error instanceof CannotWrite;
        store.stalled.value = String((error as Error).message);
        await pause(RETRY_MS);
      }
    }
  } finally {
    store.stalled.value = "";
  }
}

/** Wraps work so that one call runs at a time, and of those that wait, only the last. */
function latestOnly<A extends unknown[]>(work: (...values: A) => Promise<unknown>) {
  let waiting: A | null = null;
  let running: Promise<void> | null = null;
  async function drain(): Promise<void> {
    while (waiting) {
      const values = waiting;
      waiting = null;
      await work(...values).catch(complain);
    }
    running = null;
  }
  return (...values: A): Promise<void> => {
    waiting = values;
    running ??= drain();
    return running;
  };
}

export function paint(stroke: Stroke): Promise<boolean> {
  store.beacon.value = null;
  if (store.overlay.value === "exported") store.overlay.value = "map";
  return enqueue(() => sendUntilSaved(stroke));
}

export const undo = () => change("POST", "undo");
export const redo = () => change("POST", "redo");
export const resetPriors = () => change("DELETE", "priors");
export const removeClass = (code: number) => change("DELETE", `classes/${code}`);
export const rename = (code: number, name: string) => change("PATCH", `classes/${code}`, { name });
export const adjust = latestOnly((code: number, values: { colour: string } | { weight: number }) =>
  Promise.all([change("PATCH", `classes/${code}`, values), pause(SLIDER_MS)]),
);

export function chooseClass(code: number): void {
  store.chosenCode.value = code;
  if (store.tool.value !== "polygon") store.tool.value = "brush";
}

export async function addClass(): Promise<void> {
  if (await change("POST", "classes")) chooseClass(store.classes.value.at(-1)?.code ?? 0);
}

export const setDisplay = latestOnly(async (look: Display, stretch: Area | boolean) => {
  const { bands, clip } = look;
  const area = typeof stretch === "object" ? stretch : null;
  const limits = stretch
    ? await send<Pair[]>("POST", "stretch", { bands, clip, area })
    : look.limits;
  store.display.value = { ...look, limits };
  await Promise.all([send("PUT", "display", store.display.value), pause(2 * SLIDER_MS)]);
});

/** Painted or passed over, these are not offered again. */
let offered: Pair[] = [];

export const suggest = latestOnly(async () => {
  const places = offered;
  offered = [];
  const place = await send<Place>("POST", "suggestion", { places });
  offered = [...places.slice(-MOST_SKIPPED), [place.row, place.column]];
  visit(place);
  if (store.tool.value !== "polygon") store.tool.value = "brush";
});

export function visit({ row, column }: Place): void {
  store.beacon.value = { row, column };
  store.inspected.value = { row, column };
}

/** Shows the last export if it still stands; otherwise starts one. */
export async function openExport(): Promise<void> {
  const last = store.state.value.export;
  const stands = last?.status === "running" || (last?.current && store.exportedMap.value);
  const mappable = store.paintedClasses.value.length > 1;
  // Strokes that give no model, as on nodata, are still worth having as labels.
  if (stands || (mappable && (await startExport(false))) || (await startExport(true))) {
    store.dialog.value = "export";
  }
}

export const startExport = (labelsOnly: boolean) =>
  change("POST", "export", { labels_only: labelsOnly });
export const cancelExport = () => change("DELETE", "export");

const refreshInsight = latestOnly(async (axes: Pair | null) => {
  await pause(INSIGHT_DELAY_MS);
  store.insight.value = await get<Insight>("insight", axes ? { x: axes[0], y: axes[1] } : {});
});

const refreshPixel = latestOnly(async (place: Place | null) => {
  store.pixel.value = place && (await get<Pixel>("pixel", { ...place }));
});

const refreshState = () =>
  get<State>("state").then(accept, () => {
    store.connected.value = false;
  });

async function poll(): Promise<void> {
  for (let waited = 0; ; waited += POLL_MS.busy) {
    await pause(POLL_MS.busy);
    const { overview, preparing, trouble, export: job } = store.state.value;
    const busy = preparing || (overview < 1 && !trouble) || job?.status === "running";
    if (busy || waited >= POLL_MS.idle) {
      waited = 0;
      await refreshState();
    }
  }
}

export function keepInStep(): void {
  effect(() => {
    const [axes] = [store.scatterAxes.value, store.revision.value, store.reconnections.value];
    untracked(() => refreshInsight(axes));
  });
  effect(() => {
    const [place] = [store.inspected.value, store.revision.value];
    untracked(() => refreshPixel(place));
  });
  effect(() => {
    if (!store.exportedMap.value && store.overlay.value === "exported") store.overlay.value = "map";
  });
  addEventListener("beforeunload", (event) => {
    if (store.unsaved.value) event.preventDefault();
  });
  addEventListener("focus", refreshState); // another tab may have painted meanwhile
  poll();
}
