// The image, and the layers that the server draws over it.

import { computed, effect } from "@preact/signals";
import type { Extent } from "ol/extent";
import type { ImageObject } from "ol/Image";
import ImageLayer from "ol/layer/Image";
import TileLayer from "ol/layer/Tile";
import ImageSource from "ol/source/Image";
import ImageTile from "ol/source/ImageTile";
import TileGrid from "ol/tilegrid/TileGrid";
import { complain } from "../actions";
import { address, picture } from "../api";
import * as store from "../store";
import type { Area } from "../types";
import {
  areaOf,
  COARSEST_LEVEL,
  extentOf,
  imageExtent,
  levelFor,
  projection,
  resolution,
  TILE,
} from "./view";

// An image this small is drawn whole, so that panning needs no new picture.
const WHOLE_PIXELS = 1_000_000;
const MOST_PIXELS = 16_000_000;
const OVERVIEW_STEPS = 8;

/** Changes as the overview grows. Closer views do not come from it, so they wait for its end. */
const overviewStep = computed(() => {
  const share = store.state.value.overview;
  const needed = 1 / store.magnification.value > 2 ** (store.scene.overviewLevel - 1);
  return Math.floor(needed ? share * OVERVIEW_STEPS : share) / (needed ? OVERVIEW_STEPS : 1);
});

/** One picture of the whole view, so that an update replaces the old one all at once. */
class ViewSource extends ImageSource {
  /** The revision of the labels in the last picture that arrived. */
  shown = -1;
  private layer = "";

  constructor(interpolate: boolean) {
    super({ projection, interpolate });
    this.loader = (extent, step) => this.load(extent, step);
  }

  show(layer: string): void {
    this.layer = layer;
    this.image = null;
    this.changed();
  }

  /** Only the strokes go finer than the image's pixels, to keep their outlines thin. */
  protected override findNearestResolution(wanted: number): number {
    const finer = this.layer === "strokes" && wanted < 1;
    return 2 ** (finer ? Math.round(Math.log2(wanted)) : levelFor(wanted));
  }

  private async load(extent: Extent, step: number): Promise<ImageObject> {
    const revision = store.revision.peek();
    const [level, scale] = [levelFor(step), Math.max(1 / step, 1)];
    const size = ({ width, height }: Area) => width * height * scale ** 2;
    const whole = areaOf(imageExtent, level);
    const area = size(whole) <= WHOLE_PIXELS ? whole : areaOf(extent, level);
    if (size(area) > MOST_PIXELS) return this.load(extent, 2 * step);
    const arriving = picture(address(`layers/${this.layer}`, { ...area, scale }));
    arriving.catch(complain); // or the old picture would pass for the new one
    const image = await arriving;
    this.shown = Math.max(this.shown, revision);
    return { image, extent: extentOf(area), resolution: step, pixelRatio: 1 };
  }
}

export function imageLayer(): TileLayer {
  const resolutions = Array.from(
    { length: COARSEST_LEVEL + 1 },
    (_, z) => 2 ** (COARSEST_LEVEL - z),
  );
  const tileGrid = new TileGrid({ extent: imageExtent, tileSize: TILE, resolutions });
  const source = new ImageTile({ projection, tileGrid, transition: 0, zDirection: 1 });
  effect(() => {
    const { bands, limits, gamma } = store.display.value;
    const look = {
      band: bands,
      low: limits.map((l) => l[0]),
      high: limits.map((l) => l[1]),
      gamma,
    };
    overviewStep.value;
    store.reconnections.value;
    source.setUrl((z, x, y) => {
      const area = { level: COARSEST_LEVEL - z, top: y * TILE, left: x * TILE };
      return address("image", { ...area, height: TILE, width: TILE, ...look });
    });
  });
  const layer = new TileLayer({ source, className: "image-layer", cacheSize: 128 });
  // Smooth when far off, and square pixels when close.
  layer.on("prerender", ({ context }) => {
    (context as CanvasRenderingContext2D).imageSmoothingEnabled = resolution() > 0.4;
  });
  return layer;
}

export function overlayLayer(): ImageLayer<ViewSource> {
  const source = new ViewSource(false);
  const layer = new ImageLayer({ source, extent: imageExtent, className: "overlay-layer" });
  effect(() => {
    const [name] = [store.overlay.value, store.revision.value, overviewStep.value];
    store.reconnections.value;
    layer.setVisible(name !== "none");
    source.show(name);
  });
  effect(() => layer.setOpacity(store.opacity.value));
  return layer;
}

/** `onShown` hears the revision of each picture that arrives. */
export function strokesLayer(onShown: (revision: number) => void): ImageLayer<ViewSource> {
  const source = new ViewSource(true);
  const layer = new ImageLayer({ source, extent: imageExtent, className: "strokes-layer" });
  source.on("imageloadend", () => onShown(source.shown));
  effect(() => {
    store.revision.value;
    store.reconnections.value;
    source.show("strokes");
  });
  effect(() => layer.setVisible(store.showStrokes.value));
  return layer;
}
