// Shapes that the page draws itself.

import type Feature from "ol/Feature";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import { Circle, Fill, Stroke, Style, Text } from "ol/style";
import { watch } from "./lifetime";

/** It is drawn again whenever a signal that `shapes` reads changes. */
export function shapesLayer(shapes: () => Feature[]): VectorLayer {
  const source = new VectorSource();
  watch(() => {
    source.clear(true);
    source.addFeatures(shapes());
  });
  return new VectorLayer({ source });
}

/** With a dark rim, so that it shows on any picture. A point becomes a dot. */
export function edged(shape: Feature, color: string, width = 2, label?: string): Feature {
  const [rim, fill] = [new Stroke({ color: "#000000b0", width: width + 2 }), new Fill({ color })];
  const image = new Circle({ radius: width + 2, fill, stroke: new Stroke({ color: "#000000" }) });
  const text = new Text({ text: label, font: "600 13px Inter", offsetY: -12, fill, stroke: rim });
  const stroke = new Stroke({ color, width });
  shape.setStyle([new Style({ stroke: rim }), new Style({ stroke, image, text })]);
  return shape;
}
