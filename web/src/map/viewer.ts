// The map, put together.

import { effect, type Signal } from "@preact/signals";
import ScaleLine from "ol/control/ScaleLine";
import KeyboardPan from "ol/interaction/KeyboardPan";
import MouseWheelZoom from "ol/interaction/MouseWheelZoom";
import PinchZoom from "ol/interaction/PinchZoom";
import OpenLayersMap from "ol/Map";
import Overlay from "ol/Overlay";
import * as store from "../store";
import type { Place } from "../types";
import { imageLayer, overlayLayer, strokesLayer } from "./layers";
import { dropSketches, sketchLayer, tools } from "./tools";
import { centreOf, firstView, goTo, placeAt, resolution, view } from "./view";

function marker(className: string, place: Signal<Place | null>): Overlay {
  const element = Object.assign(document.createElement("div"), { className });
  const overlay = new Overlay({ element, positioning: "center-center", stopEvent: false });
  effect(() => overlay.setPosition(place.value ? centreOf(place.value) : undefined));
  return overlay;
}

function followPointer(map: OpenLayersMap, viewport: HTMLElement): void {
  const ring = Object.assign(document.createElement("div"), { className: "brush-ring" });
  viewport.append(ring);
  effect(() => {
    ring.style.width = ring.style.height = `${store.brushSize.value}px`;
    ring.style.color = (store.tool.value === "brush" && store.activeClass.value?.colour) || "#fff";
  });
  viewport.addEventListener("pointermove", (event) => {
    const [x, y] = map.getEventPixel(event);
    ring.style.translate = `calc(${x}px - 50%) calc(${y}px - 50%)`;
    store.pointer.value = placeAt(map.getEventCoordinate(event) ?? []);
  });
  viewport.addEventListener("pointerleave", () => {
    store.pointer.value = null;
  });
}

export function createViewer(target: HTMLElement): void {
  const map = new OpenLayersMap({
    target,
    view,
    layers: [imageLayer(), overlayLayer(), strokesLayer(dropSketches), sketchLayer],
    overlays: [marker("beacon", store.beacon), marker("probe", store.inspected)],
    interactions: [new KeyboardPan(), new MouseWheelZoom(), ...tools(), new PinchZoom()],
    controls: store.scene.metresPerPixel ? [new ScaleLine({ minWidth: 72 })] : [],
  });
  const viewport = map.getViewport() ?? target;
  firstView();
  followPointer(map, viewport);
  viewport.addEventListener("contextmenu", (event) => event.preventDefault());
  viewport.addEventListener("pointerdown", () => target.focus());
  map.on("moveend", () => {
    store.magnification.value = 1 / resolution();
  });
  map.on("rendercomplete", () => {
    // For programs that drive the page: what is on the screen now.
    target.dataset.extent = String(view.calculateExtent());
    target.dataset.revision = String(store.revision.value);
  });
  effect(() => {
    target.dataset.tool = store.holdingSpace.value ? "pan" : store.tool.value;
  });
  effect(() => {
    const mapped = store.overlay.value !== "none" && store.paintedClasses.value.length > 1;
    target.dataset.overlay = store.overlay.value;
    target.classList.toggle("muted", mapped && store.muteImage.value);
  });
  effect(() => {
    if (store.beacon.value) goTo(store.beacon.value);
  });
}
