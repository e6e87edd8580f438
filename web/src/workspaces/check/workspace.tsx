// Saying what is really at each point of a sample, without seeing the map.

import { signal } from "@preact/signals";
import { getCenter, getWidth } from "ol/extent";
import Feature from "ol/Feature";
import Polygon from "ol/geom/Polygon";
import type OpenLayersMap from "ol/Map";
import { watch } from "../../map/lifetime";
import { edged, shapesLayer } from "../../map/shapes";
import { flipped, placeAt, view } from "../../map/view";
import { marker } from "../../map/viewer";
import { ImageLook } from "../../panels/ImageLook";
import type { Workspace } from "../../panels/Page";
import type { Place } from "../../store";
import { Accuracy, Areas, Question } from "./panels";
import { answer, highlight, highlighted, outlines, point, state, step, UNCLEAR } from "./store";

// In screen pixels, at first.
const PIXEL_SIZE = 10;

const outline = () => new Polygon([(outlines[point.value] ?? []).map(flipped)]);
const centre = () => view.setCenter(getCenter(outline().getExtent()));

function equip(map: OpenLayersMap, target: HTMLElement): void {
  const place = signal<Place | null>(null);
  map.addLayer(shapesLayer(() => [edged(new Feature(outline()), "#ffffff", 1)]));
  map.addOverlay(marker("beacon wide", place));
  view.setResolution(getWidth(outline().getExtent()) / PIXEL_SIZE);
  watch(() => {
    place.value = placeAt(getCenter(outline().getExtent()));
    target.dataset.point = String(point.value);
    centre();
  });
}

export const workspace: Workspace = {
  name: "map check",
  shortcuts: {
    Answer: [
      ["1–9", "That class", answer],
      ["O", "None of these", () => answer(state.value.classes.length - 1)],
      ["U", "I cannot tell", () => answer(UNCLEAR)],
      ["↓", "Down the classes", () => highlight(1)],
      ["↑", "Up the classes", () => highlight(-1)],
      ["Enter", "The marked class", () => answer(highlighted.value)],
    ],
    Move: [
      ["→", "Next point", () => step(1)],
      ["←", "Previous point", () => step(-1)],
      ["C", "Back to the point", centre],
    ],
  },
  Left: () => (
    <>
      <Question />
      <ImageLook />
    </>
  ),
  Right: () => (
    <>
      <Accuracy />
      <Areas />
    </>
  ),
  Caption: () =>
    state.value.answers.includes(null)
      ? "What is inside the square? The map's answer stays hidden."
      : "Every point has an answer. Export keeps them as reference points.",
  equip,
  busy: () => false,
  exportable: () => (state.value.answers.some((choice) => (choice ?? -1) >= 0) ? "all" : null),
  contents: { "reference.gpkg": "The points, with your answers" },
};
