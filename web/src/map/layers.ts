// The image, and the layers that the server draws over it.

import { computed } from "@preact/signals";
import type { Extent } from "ol/extent";
import type { ImageObject } from "ol/Image";
import ImageLayer from "ol/layer/Image";
import TileLayer from "ol/layer/Tile";
import ImageSource from "ol/source/Image";
import ImageTile from "ol/source/ImageTile";
import TileGrid from "ol/tilegrid/TileGrid";
import { address, picture } from "../api";
import { complain } from "../saving";
import * as store from "../store";
import type { ViewArea } from "../types";
import { watch } from "./lifetime";
import { areaOf, extentOf, imageExtent, levelFor, projection, resolution } from "./view";

const TILE = 512;
// An image this small is drawn whole, so that panning needs no new picture.
const WHOLE_PIXELS = 1_000_000;
const MOST_PIXELS = 16_000_000;
const OVERVIEW_STEPS = 8;

/** Changes as the overview grows. Closer views do not come from it, so they wait for its end. */
export const overviewStep = computed(() => {
  const share = store.state.value.overview;
  const needed = 1 / store.magnification.value > 2 ** (store.image.value.overviewLevel - 1);
  return Math.floor(needed ? share * OVERVIEW_STEPS : share) / (needed ? OVERVIEW_STEPS : 1);
});

export interface Arrival {
  area: ViewArea;
  /** That of the project when it was asked for. */
  revision: number;
  headers: Headers;
}

export interface ServedLayer {
  className: string;
  /** The layer's name. It is drawn again whenever a signal that this reads changes. */
  name: () => string;
  /** Whether it goes finer than the image's pixels, to keep its outlines thin. */
  outlined?: boolean;
  onArrival?: (arrival: Arrival) => void;
}

/** One picture of the whole view, so that an update replaces the old one all at once. */
class ViewSource extends ImageSource {
  private name = "";
  private requests = 0;

  constructor(private served: ServedLayer) {
    super({ projection, interpolate: served.outlined ?? false });
    this.loader = (extent, step) => this.load(extent, step);
  }

  show(name: string): void {
    this.name = name;
    this.image = null;
    this.changed();
  }

  protected override findNearestResolution(wanted: number): number {
    const finer = this.served.outlined && wanted < 1;
    return 2 ** (finer ? Math.round(Math.log2(wanted)) : levelFor(wanted));
  }

  private async load(extent: Extent, step: number): Promise<ImageObject> {
    const [revision, request] = [store.revision.peek(), ++this.requests];
    const [level, scale] = [levelFor(step), Math.max(1 / step, 1)];
    const size = ({ width, height }: ViewArea) => width * height * scale ** 2;
    const whole = areaOf(imageExtent(), level);
    const area = size(whole) <= WHOLE_PIXELS ? whole : areaOf(extent, level);
    if (size(area) > MOST_PIXELS) return this.load(extent, 2 * step);
    const arriving = picture(address(`layers/${this.name}`, { ...area, scale }));
    arriving.catch(complain); // or the old picture would pass for the new one
    const [image, headers] = await arriving;
    if (request === this.requests && area.picture === store.picture.peek()) {
      this.served.onArrival?.({ area, revision, headers });
    }
    return { image, extent: extentOf(area), resolution: step, pixelRatio: 1 };
  }
}

export function servedLayer(served: ServedLayer): ImageLayer<ImageSource> {
  const source = new ViewSource(served);
  watch(() => {
    store.reconnections.value;
    source.show(served.name());
  });
  return new ImageLayer({ source, extent: imageExtent(), className: served.className });
}

export function imageLayer(): TileLayer {
  const { width, height, number } = store.image.peek();
  const coarsest = Math.max(Math.ceil(Math.log2(Math.max(width, height) / TILE)), 0);
  const resolutions = Array.from({ length: coarsest + 1 }, (_, z) => 2 ** (coarsest - z));
  const tileGrid = new TileGrid({ extent: imageExtent(), tileSize: TILE, resolutions });
  const source = new ImageTile({ projection, tileGrid, transition: 0, zDirection: 1 });
  watch(() => {
    const { bands, limits, gamma } = store.display.value;
    const look = {
      band: bands,
      low: limits.map((l) => l[0]),
      high: limits.map((l) => l[1]),
      gamma,
    };
    overviewStep.value;
    store.reconnections.value;
    if (store.picture.value !== number) return; // this map is about to be replaced
    source.setUrl((z, x, y) => {
      const area = { picture: number, level: coarsest - z, top: y * TILE, left: x * TILE };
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
