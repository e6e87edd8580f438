// Clicking a few objects to have the rest outlined, named and counted.

import { computed } from "@preact/signals";
import { CircleMinus, CirclePlus, Tag } from "lucide-preact";
import type { Coordinate } from "ol/coordinate";
import Feature from "ol/Feature";
import Point from "ol/geom/Point";
import type OpenLayersMap from "ol/Map";
import { CLASS_KEYS, classOf, markedClasses } from "../../classes";
import { count, some } from "../../format";
import { buttonOf, clicks, marks } from "../../map/gestures";
import { servedLayer } from "../../map/layers";
import { watch } from "../../map/lifetime";
import { edged, shapesLayer } from "../../map/shapes";
import { centreOf, placeAt } from "../../map/view";
import { Classes } from "../../panels/Classes";
import { ImageLook } from "../../panels/ImageLook";
import type { Workspace } from "../../panels/Page";
import { Pictures } from "../../panels/Pictures";
import {
  Bar,
  Headline,
  into,
  Panel,
  Row,
  Tick,
  ToolButtons,
  type Tools,
  toolKeys,
} from "../../panels/parts";
import { revision } from "../../store";
import * as store from "./store";

const FEW_EXAMPLES = 3;
const DOTS = { add: "#ffffff", remove: "#f2555a", name: "#ffffff" };
const TOOLS: Tools<store.Tool> = [
  ["add", "Add an object", "B", CirclePlus],
  ["remove", "Remove an object (or right-click)", "E", CircleMinus],
  ["name", "Give an object the chosen class", "N", Tag],
];

const version = computed(() => store.found.value?.version);

function dots(): Feature[] {
  if (!store.showOutlines.value) return [];
  return store.clicks.value.map((each) => {
    const colour = classOf(each.code ?? 0)?.colour ?? DOTS[each.kind];
    return edged(new Feature(new Point(centreOf(each))), colour, each.kind === "name" ? 3 : 1);
  });
}

function equip(map: OpenLayersMap, target: HTMLElement): void {
  const name = () => {
    version.value;
    revision.value;
    return "outlines";
  };
  const outlines = servedLayer({ className: "outlines-layer", name, outlined: true });
  const clickAs = (kind: () => store.Tool) => (at: Coordinate) => {
    const place = placeAt(at);
    if (place) store.click(place, kind());
  };
  map.getLayers().extend([outlines, shapesLayer(dots)]);
  map.addInteraction(
    clicks(
      marks,
      clickAs(() => store.tool.value),
    ),
  );
  map.addInteraction(
    clicks(
      (event) => buttonOf(event) === 2,
      clickAs(() => "remove"),
    ),
  );
  target.dataset.tool = "inspect";
  watch(() => outlines.setVisible(store.showOutlines.value));
}

function Caption() {
  const step = store.outlining.value;
  if (store.examples.value < FEW_EXAMPLES && !store.found.value) {
    return "Click the middle of a few objects. The rest are then outlined.";
  }
  if (step?.done) {
    return (
      <>
        <b class="badge full">Taught</b> This is what an export gives. Click what is missed, and
        right-click what is wrong.
      </>
    );
  }
  return (
    <>
      <b class="badge">{step?.problem ? "Not taught" : "Learning"}</b> {step?.problem || step?.task}
    </>
  );
}

function Count() {
  const found = store.found.value;
  const shown = (
    <Tick
      label="Outlines"
      title="Show the outlines (S)"
      checked={store.showOutlines.value}
      onChange={into(store.showOutlines)}
    />
  );
  return (
    <Panel title="In this picture" aside={shown}>
      <Headline figure={found ? count(found.count) : "–"}>
        objects{found?.interval && `, and truly ${found.interval.map(count).join(" to ")} (90%)`}
      </Headline>
      {!!found?.doubtful && (
        <p class="hint">
          {some(found.doubtful, "outline")} in doubt: amber, unless it has a class.
        </p>
      )}
      <div class="rows">
        {markedClasses.value.map(({ code, name, colour }) => (
          <Row key={code} name={name} figure={count(found?.classes[code] ?? 0)}>
            <Bar share={(found?.classes[code] ?? 0) / (found?.count || 1)} colour={colour} />
          </Row>
        ))}
      </div>
      {markedClasses.value.length < 2 && (
        <p class="quiet">To sort them, choose each class in turn and click a few of its objects.</p>
      )}
      {found?.notes.map((note) => (
        <p class="hint" key={note}>
          {note}
        </p>
      ))}
    </Panel>
  );
}

export const workspace: Workspace = {
  name: "objects paint",
  shortcuts: {
    Click: [
      ...toolKeys(TOOLS, store.tool),
      ["S", "Outlines, on or off", () => (store.showOutlines.value = !store.showOutlines.value)],
    ],
    Classes: CLASS_KEYS,
  },
  Left: () => (
    <>
      <Pictures marked={Object.keys(store.state.value.clicks).map(Number)} />
      <Classes describe={(named) => `${count(named)} named`} />
      <ImageLook />
    </>
  ),
  Right: Count,
  Tools: () => <ToolButtons tools={TOOLS} chosen={store.tool} />,
  Caption,
  equip,
  busy: () => false,
  exportable: () => (store.examples.value ? "all" : null),
  contents: {
    "counts.csv": "A row for each picture",
    "objects.csv": "A row for each object, with its measurements",
    "finder.model": "Finds such objects in other pictures",
    "objects.model": "Finds them, and names them",
    "instances/": "A label image for each picture",
    "clicks.csv": "Your clicks",
  },
};
