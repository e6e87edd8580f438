// What is drawn on the frame: paths, lines, the zone, and the loop that is being watched.

import type { Coordinate } from "ol/coordinate";
import Feature from "ol/Feature";
import LineString from "ol/geom/LineString";
import MultiLineString from "ol/geom/MultiLineString";
import Polygon, { fromExtent } from "ol/geom/Polygon";
import type OpenLayersMap from "ol/Map";
import { Stroke, Style } from "ol/style";
import { watch } from "../../map/lifetime";
import { addOutliner, type Outlining } from "../../map/outline";
import { edged, shapesLayer } from "../../map/shapes";
import { flipped } from "../../map/view";
import { image, type Pair } from "../../store";
import type { Episode } from "../../types";
import * as store from "./store";

const [LINE, ZONE, COUNTED, DROPPED] = ["#ffc857", "#6ea8ff", "#3dd68c", "#f2555a"];
// A crossing's box is where it was for only a moment.
const BOX_SECONDS = 0.15;

export const isCounted = ({ holds, pCrossing }: Episode) => holds ?? pCrossing >= 0.5;

function inFrame(at: Coordinate): Pair {
  const [[x, y], { width, height }] = [flipped(at), image.value];
  const within = (value: number, most: number) => Math.min(Math.max(Math.round(value), 0), most);
  return [within(x, width), within(y, height)];
}

function outlining(): Outlining | null {
  const addLine = ([from = [], to = []]: Coordinate[]) =>
    store.draw({ lines: [...store.state.value.plan.lines, [...inFrame(from), ...inFrame(to)]] });
  const setZone = (corners: Coordinate[]) => store.draw({ zone: corners.map(inFrame) });
  return {
    line: { colour: LINE, line: true, finish: addLine },
    zone: { colour: ZONE, finish: setZone },
    pan: null,
  }[store.tool.value];
}

function paths(): Feature[] {
  if (store.watched.value) return [];
  const all = new Feature(
    new MultiLineString(store.seen.value?.paths.map((p) => p.map(flipped)) ?? []),
  );
  all.setStyle(new Style({ stroke: new Stroke({ color: "#5ee6ffa0", width: 1.2 }) }));
  return [all];
}

function film(): Feature[] {
  const [loop, at] = [store.loop.value, store.frame.value];
  if (!loop) return [];
  const { frames, columns, seconds } = loop;
  const [left, top, right, bottom] = loop.box;
  const [width, height] = [
    frames.width / columns,
    frames.height / Math.ceil(seconds.length / columns),
  ];
  const part = [(at % columns) * width, Math.floor(at / columns) * height, width, height] as const;
  const shown = new Feature(new LineString([flipped([left, top]), flipped([right, bottom])]));
  shown.setStyle(
    new Style({
      renderer: (ends, { context }) => {
        const [[x, y], [x2, y2]] = ends as [Pair, Pair];
        context.drawImage(frames, ...part, x, y, x2 - x, y2 - y);
      },
    }),
  );
  return [shown];
}

function plan(): Feature[] {
  const { lines, zone } = store.state.value.plan;
  const drawn = lines.map(([x1, y1, x2, y2], n) => {
    const line = new LineString([flipped([x1, y1]), flipped([x2, y2])]);
    return edged(new Feature(line), LINE, 2, lines.length > 1 ? `${n + 1}` : undefined);
  });
  return zone ? [edged(new Feature(new Polygon([zone.map(flipped)])), ZONE), ...drawn] : drawn;
}

function boxes(): Feature[] {
  const [now, watched] = [store.now.value, store.watched.value];
  if (now === undefined || !watched) return [];
  return store.episodes.value.flatMap((each) => {
    const near = each.line === watched.line && Math.abs((each.seconds ?? 0) - now) <= BOX_SECONDS;
    if (!each.box || !(near || each === watched)) return [];
    const [x, y, width, height] = each.box;
    const box = fromExtent([x - width / 2, -y - height / 2, x + width / 2, -y + height / 2]);
    const colour = each === watched ? "#ffffff" : isCounted(each) ? COUNTED : DROPPED;
    return [edged(new Feature(box), colour, near ? 2 : 0.5)];
  });
}

export function equip(map: OpenLayersMap, target: HTMLElement): void {
  map.getLayers().extend([paths, film, plan, boxes].map(shapesLayer));
  addOutliner(map, outlining);
  watch(() => {
    target.dataset.tool = store.tool.value === "pan" ? "pan" : "polygon";
    target.classList.toggle("dimmed", !!store.watched.value);
  });
}
