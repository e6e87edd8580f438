// Sending changes to the server, in order, and keeping the page in step with it.

import { computed, signal } from "@preact/signals";
import { CannotWrite, get, pause, Refusal, send } from "./api";
import { connected, notice, reconnections, state } from "./store";
import type { ProjectState } from "./types";

const POLL_MS = { busy: 400, idle: 2500 };
const RETRY_MS = 1500;
const DRAG_MS = 90;

export interface Change<S = ProjectState> {
  method: string;
  path: string;
  content?: object;
  /** The state as it will be, to show until the server has answered. */
  foresee?: (before: S) => S;
  /** A step of this slider, which replaces its last step if that is still waiting. */
  dragged?: string;
  /** It is not sent again after a lost answer, since it may have been made. */
  once?: boolean;
}

const waiting = signal<{ change: Change; settle: (saved: boolean) => void }[]>([]);
export const unsaved = computed(() => waiting.value.length);
/** Why a change is waiting to be sent again, if one is. */
export const stalled = signal("");
export const lastSaved = signal(true);

/** The server's state, with the changes that are on their way. */
export const foreseen = computed(() =>
  waiting.value.reduce((now, { change }) => change.foresee?.(now) ?? now, state.value),
);

export function complain(error: unknown): undefined {
  if (error instanceof Refusal) notice.value = { text: error.message };
  else connected.value = false;
}

function accept(next: ProjectState): void {
  const now = state.value;
  if (!connected.value) reconnections.value++;
  connected.value = true;
  if (next.revision >= now.revision && JSON.stringify(next) !== JSON.stringify(now)) {
    state.value = next;
  }
}

/** Through a dropped connection or a full disk. */
async function deliver({ method, path, content, once }: Change): Promise<boolean> {
  for (;;) {
    try {
      accept(await send<ProjectState>(method, path, content));
      return true;
    } catch (error) {
      const refused = error instanceof Refusal && !(error instanceof CannotWrite);
      if (refused || once) return complain(error) ?? false;
      connected.value = error instanceof CannotWrite;
      stalled.value = String((error as Error).message);
      await pause(RETRY_MS);
    }
  }
}

async function drain(): Promise<void> {
  for (let first = waiting.value[0]; first; first = waiting.value[0]) {
    lastSaved.value = await deliver(first.change);
    stalled.value = "";
    if (first.change.dragged) await pause(DRAG_MS);
    waiting.value = waiting.value.slice(1);
    first.settle(lastSaved.value);
  }
}

/** The result says whether the change was made. */
export function save<S extends ProjectState>(change: Change<S>): Promise<boolean> {
  return new Promise((settle) => {
    const [queue, last] = [waiting.value, waiting.value.at(-1)];
    const replaces = queue.length > 1 && change.dragged && change.dragged === last?.change.dragged;
    if (replaces) last?.settle(true);
    const entry = { change: change as unknown as Change, settle };
    waiting.value = [...(replaces ? queue.slice(0, -1) : queue), entry];
    if (!queue.length) drain();
  });
}

/** Not taken behind a stalled change: an undo that came minutes late would be a surprise. */
export async function command(method: string, path: string, content?: object): Promise<boolean> {
  return !stalled.value && save({ method, path, content, once: true });
}

/** Wraps work so that one call runs at a time, and of those that wait, only the last. */
export function latestOnly<A extends unknown[]>(work: (...values: A) => Promise<unknown>) {
  let next: A | null = null;
  let running: Promise<void> | null = null;
  async function run(): Promise<void> {
    while (next) {
      const values = next;
      next = null;
      await work(...values).catch(complain);
    }
    running = null;
  }
  return (...values: A): Promise<void> => {
    next = values;
    running ??= run();
    return running;
  };
}

export const refresh = () =>
  get<ProjectState>("state").then(accept, () => {
    connected.value = false;
  });

/** `busy` tells whether the workspace has work going on, whose progress should be followed. */
export async function keepInStep(busy: () => boolean): Promise<void> {
  addEventListener("beforeunload", (event) => {
    if (unsaved.value) event.preventDefault();
  });
  addEventListener("focus", refresh); // another tab may have been at work meanwhile
  for (let waited = 0; ; waited += POLL_MS.busy) {
    await pause(POLL_MS.busy);
    const { overview, trouble, export: job } = state.value;
    const reading = overview < 1 && !trouble;
    if (reading || job?.status === "running" || busy() || waited >= POLL_MS.idle) {
      waited = 0;
      await refresh();
    }
  }
}
