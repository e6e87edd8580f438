// What the painter can do, and keeping the panels true of the map that is shown.

import { computed, effect, untracked } from "@preact/signals";
import { showPicture } from "../../actions";
import { pause, send } from "../../api";
import { choices } from "../../classes";
import { latestOnly, save, unsaved } from "../../saving";
import { type Pair, picture, revision, stroking } from "../../store";
import type { Insight, PaintState, PixelFacts, Settling, Spot, Stroke } from "../../types";
import * as store from "./store";

// The preview has the server to itself for this long after a stroke, and the panels a while more.
const INSIGHT_DELAY_MS = 150;
const SETTLING_DELAY_MS = 350;
const MOST_SKIPPED = 30;

export function paint(stroke: Stroke): Promise<boolean> {
  store.beacon.value = null;
  return save({ method: "POST", path: "strokes", content: { picture: picture.value, ...stroke } });
}

export const resetPriors = () =>
  save<PaintState>({
    method: "DELETE",
    path: "priors",
    foresee: (now) => ({ ...now, classes: now.classes.map((each) => ({ ...each, weight: 1 })) }),
  });

function takeBrush(): void {
  if (store.tool.peek() !== "polygon") store.tool.value = "brush";
}

/** Painted or passed over, these are not offered again. */
let offered: Spot[] = [];

export const suggest = latestOnly(async () => {
  const before = offered.filter((each) => each.picture === picture.value);
  const skipped = before.map(({ row, column }) => [row, column]);
  offered = [];
  const spot = await send<Spot>("POST", "suggestion", { picture: picture.value, skipped });
  offered = [...before.slice(-MOST_SKIPPED), spot];
  await visit(spot);
  takeBrush();
});

export async function visit(spot: Spot): Promise<void> {
  await showPicture(spot.picture ?? 0);
  store.beacon.value = store.inspected.value = { ...spot };
}

/** The area whose preview the full model should replace, while the painter is not at work. */
const unsettled = computed(() => {
  const now = store.shown.value;
  const idle = !stroking.value && !unsaved.value && now?.revision === revision.value;
  return idle && now.model === "preview" ? now : null;
});

const settle = latestOnly(async () => {
  await pause(SETTLING_DELAY_MS);
  for (let now = unsettled.value; now; now = unsettled.value) {
    const step = await send<Settling>("POST", "settling", now.area);
    if (now !== unsettled.value) return;
    store.settling.value = step;
    if (step.done) store.settlements.value++;
    if (step.done || step.problem) return;
  }
});

const pauseTraining = latestOnly(() => send("DELETE", "settling"));

const refreshInsight = latestOnly(async (axes: Pair | null) => {
  await pause(INSIGHT_DELAY_MS);
  const wanted = { picture: picture.value, settled: store.settled.value, axes };
  const found = await send<Insight>("POST", "insight", wanted);
  store.insight.value = { ...found, settled: wanted.settled };
});

const refreshPixel = latestOnly(async (spot: Spot | null) => {
  const settled = store.settled.value;
  const found = spot && (await send<PixelFacts>("POST", "pixel", { spot, settled }));
  store.pixel.value = found && { ...found, settled };
});

/** Changes with the model that is shown, and not as the view moves. */
const shownModel = computed(() => {
  const now = store.shown.value;
  return `${now?.model} ${now?.revision} ${now?.area.picture}`;
});

export function follow(): void {
  effect(() => {
    store.settling.value = null;
    if (unsettled.value) untracked(settle);
  });
  effect(() => {
    if (stroking.value && !store.settled.peek()) untracked(pauseTraining);
  });
  effect(() => {
    const [axes] = [store.scatterAxes.value, shownModel.value];
    untracked(() => refreshInsight(axes));
  });
  const inspected = store.inView(store.inspected);
  effect(() => {
    const [spot] = [inspected.value, shownModel.value];
    untracked(() => refreshPixel(spot));
  });
  effect(() => {
    choices.value;
    takeBrush();
  });
}
