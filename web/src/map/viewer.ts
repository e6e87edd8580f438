// The map, put together.

import type { ReadonlySignal } from "@preact/signals";
import ScaleLine from "ol/control/ScaleLine";
import DragPan from "ol/interaction/DragPan";
import MouseWheelZoom from "ol/interaction/MouseWheelZoom";
import PinchZoom from "ol/interaction/PinchZoom";
import OpenLayersMap from "ol/Map";
import Overlay from "ol/Overlay";
import * as store from "../store";
import { noticeTyping } from "./gestures";
import { imageLayer } from "./layers";
import { stopWatching, watch } from "./lifetime";
import { centreOf, fitAtOnce, newView, placeAt, resolution } from "./view";

export function marker(className: string, place: ReadonlySignal<store.Place | null>): Overlay {
  const element = Object.assign(document.createElement("div"), { className });
  const overlay = new Overlay({ element, positioning: "center-center", stopEvent: false });
  watch(() => overlay.setPosition(place.value ? centreOf(place.value) : undefined));
  return overlay;
}

/** `equip` adds the workspace's layers and tools. A drag that no tool takes moves the view. */
export function createViewer(
  target: HTMLElement,
  scaleTarget: HTMLElement,
  equip: (map: OpenLayersMap, target: HTMLElement) => void,
): () => void {
  const scaled = store.image.peek().metresPerPixel;
  const map = new OpenLayersMap({
    target,
    view: newView(),
    layers: [imageLayer()],
    interactions: [new MouseWheelZoom(), new DragPan({ condition: () => true }), new PinchZoom()],
    controls: scaled ? [new ScaleLine({ minWidth: 72, target: scaleTarget })] : [],
  });
  // A large scene opens at full size in its middle, since all of it takes a while to read.
  if (store.state.peek().overview === 1) fitAtOnce();
  noticeTyping(target);
  target.addEventListener("contextmenu", (event) => event.preventDefault());
  target.addEventListener("pointermove", (event) => {
    store.pointer.value = placeAt(map.getEventCoordinate(event) ?? []);
  });
  target.addEventListener("pointerleave", () => {
    store.pointer.value = null;
  });
  map.on("moveend", () => {
    store.magnification.value = 1 / resolution();
  });
  map.on("rendercomplete", () => {
    // For programs that drive the page: what is on the screen now.
    target.dataset.extent = String(map.getView().calculateExtent());
    target.dataset.revision = String(store.revision.value);
    target.dataset.picture = String(store.picture.value);
  });
  watch(() => {
    store.revision.value;
    map.render();
  });
  watch(() => void target.classList.toggle("panning", store.holdingSpace.value));
  equip(map, target);
  return () => {
    stopWatching();
    map.setTarget(undefined);
  };
}
