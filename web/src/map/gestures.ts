// Telling a mark on the picture from a move of the view, or from the end of some typing.

import type { Coordinate } from "ol/coordinate";
import Pointer from "ol/interaction/Pointer";
import type MapBrowserEvent from "ol/MapBrowserEvent";
import { holdingSpace } from "../store";

// In screen pixels: a click may slip this far and still not be a drag.
const SLIP = 4;

let wasTyping = false;

export function noticeTyping(target: HTMLElement): void {
  const press = () => {
    wasTyping = !!document.activeElement?.matches("input[type=text]");
    target.focus();
  };
  target.addEventListener("pointerdown", press, { capture: true });
}

export const buttonOf = (event: MapBrowserEvent) => (event.originalEvent as PointerEvent).button;
export const pinches = (event: MapBrowserEvent) => (event.activePointers?.length ?? 0) > 1;
/** Whether a press is the tool's. Any other moves the view. */
export const marks = (event: MapBrowserEvent) =>
  buttonOf(event) === 0 && !holdingSpace.value && !pinches(event);

export const slipped = (from: number[], { pixel }: MapBrowserEvent) =>
  pixel.some((at, axis) => Math.abs(at - (from[axis] ?? 0)) > SLIP);

/** A click that took the focus from a name has done all that it was meant to. */
export const endedTyping = () => wasTyping;

/** Acts on a press that `wanted` takes, if it ends without a drag or a second finger. */
export function clicks(
  wanted: (event: MapBrowserEvent) => boolean,
  act: (at: Coordinate) => unknown,
): Pointer {
  let pressed: number[] | null = null;
  return new Pointer({
    stopDown: () => false,
    handleDownEvent: (event) => {
      pressed = event.pixel;
      return wanted(event) && !endedTyping();
    },
    handleDragEvent: (event) => {
      if (pressed && (pinches(event) || slipped(pressed, event))) pressed = null;
    },
    handleUpEvent: (event) => {
      if (pressed && !event.activePointers?.length) act(event.coordinate);
      return false;
    },
  });
}
