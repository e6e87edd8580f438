// Each picture gets a new map, and the effects that serve a map end with it.

import { effect } from "@preact/signals";

const endings: (() => void)[] = [];

export function watch(reaction: () => void): void {
  endings.push(effect(reaction));
}

export function stopWatching(): void {
  for (const end of endings.splice(0)) end();
}
