// The lines, what there is to check at them, and what the reviewer can do.

import { computed, effect, type ReadonlySignal, signal, untracked } from "@preact/signals";
import { address, get, picture } from "../../api";
import { command, foreseen, latestOnly, save, unsaved } from "../../saving";
import { revision } from "../../store";
import type {
  AddedCrossing,
  CountingPlan,
  Episode,
  LoopLayout,
  ReviewState,
  Ruling,
  SeenPaths,
} from "../../types";

// A loop rests on its crossing, and at its end.
const REST_SECONDS = 0.5;

export type Tool = "line" | "zone" | "pan";

export const state = foreseen as ReadonlySignal<ReviewState>;
export const tool = signal<Tool>(state.value.plan.lines.length ? "pan" : "line");
export const seen = signal<SeenPaths | null>(null);

export const episodes = signal<Episode[]>([]);
const nameOf = ({ line, name }: Episode | Ruling) => `${line} ${name}`;
const watchedName = signal("");
export const watched = computed(() => episodes.value.find((e) => nameOf(e) === watchedName.value));
export const position = computed(() =>
  watched.value ? episodes.value.indexOf(watched.value) : -1,
);
export const unchecked = computed(() => episodes.value.filter((e) => e.doubt && e.holds === null));

export const loop = signal<(LoopLayout & { frames: ImageBitmap }) | null>(null);
export const frame = signal(0);
export const playing = signal(true);
export const now = computed(() => loop.value?.seconds[frame.value]);

export function draw(change: Partial<CountingPlan>): void {
  const plan = { ...state.value.plan, ...change };
  const foresee = (before: ReviewState) => ({ ...before, plan });
  save({ method: "PUT", path: "plan", content: plan, foresee });
}

export function count(): void {
  tool.value = "pan";
  command("POST", "counting");
}

export const stopCounting = () => command("DELETE", "counting");

export function watchEpisode(episode: Episode | undefined): void {
  watchedName.value = episode ? nameOf(episode) : "";
  if (episode) tool.value = "pan";
}

export function step(steps: number): void {
  watchEpisode(episodes.value[position.value + steps] ?? watched.value);
}

export function stepFrame(steps: number): void {
  const length = loop.value?.seconds.length ?? 1;
  playing.value = false;
  frame.value = (frame.value + steps + length) % length;
}

const send = (ruling: Ruling) => save({ method: "PUT", path: "ruling", content: ruling });

export function rule({ line, name }: Episode, holds: boolean): void {
  const same = (each: Episode) => each.line === line && each.name === name;
  episodes.value = episodes.value.map((each) => (same(each) ? { ...each, holds } : each));
  send({ line, name, holds });
}

/** Then on to the next that is in doubt. A crowded moment cannot be deleted. */
export function ruleOnWatched(holds: boolean): void {
  const episode = watched.value;
  if (!episode || (!holds && !episode.direction)) return;
  rule(episode, holds);
  if (episode.doubt) watchEpisode(unchecked.value[0]);
  else step(1);
}

export const directionsAt = (line: number) =>
  (state.value.totals ?? []).filter((each) => each.line === line).map((each) => each.direction);

/** At the frame that is shown. */
export function addCrossing(way: number): void {
  const line = watched.value?.line ?? 0;
  const [direction, seconds] = [directionsAt(line)[way], now.value];
  if (!direction || seconds === undefined) return;
  const added = { direction, seconds } as AddedCrossing;
  send({ line, name: `added ${Date.now()}`, holds: true, added });
}

const refreshEpisodes = latestOnly(async () => {
  const [asked, found] = [revision.value, await get<Episode[]>("episodes")];
  if (unsaved.value || asked !== revision.value) return; // it lacks the latest rulings
  const before = episodes.value;
  const ruled = new Set(before.filter((each) => each.holds !== null).map(nameOf));
  const undone = found.find((each) => each.holds === null && ruled.has(nameOf(each)));
  episodes.value = found;
  if (undone || !before.length) watchEpisode(undone ?? unchecked.value[0]);
});

const refreshPaths = latestOnly(async () => (seen.value = await get<SeenPaths>("paths")));

const loadLoop = latestOnly(async (wanted: string) => {
  const [frames, headers] = await picture(wanted);
  if (wanted !== loopAddress.value) return;
  frame.value = 0;
  playing.value = true;
  loop.value = { ...JSON.parse(headers.get("layout") ?? ""), frames };
});

const loopAddress = computed(() => {
  const { line = 0, start = 0, end = 0 } = watched.value ?? {};
  return line ? address("loop", { line, start, end }) : "";
});
const surveying = computed(() => state.value.surveying);

effect(() => {
  revision.value;
  unsaved.value;
  untracked(refreshEpisodes);
});
effect(() => {
  if (!surveying.value) untracked(refreshPaths);
});
effect(() => {
  const wanted = loopAddress.value;
  loop.value = null;
  if (wanted) untracked(() => loadLoop(wanted));
});
effect(() => {
  if (tool.value !== "pan") watchedName.value = "";
});
effect(() => {
  const [times, at] = [loop.value?.seconds, frame.value];
  if (!times || !playing.value) return;
  const [shown = 0, next = shown + REST_SECONDS] = times.slice(at);
  const crossing = watched.peek()?.seconds ?? -1;
  const lasts = shown <= crossing && crossing < next ? REST_SECONDS : next - shown;
  const timer = setTimeout(() => (frame.value = (at + 1) % times.length), 1000 * lasts);
  return () => clearTimeout(timer);
});
