// Drawing lines on a video, counting at them, and checking the doubtful crossings by eye.

import { Hand, Pentagon, Slash } from "lucide-preact";
import type { Workspace } from "../../panels/Page";
import { ToolButtons, type Tools, toolKeys } from "../../panels/parts";
import { Episodes, Lines, Totals, Watched } from "./panels";
import * as store from "./store";
import { equip } from "./tools";

const TOOLS: Tools<store.Tool> = [
  ["line", "Line", "L", Slash],
  ["zone", "Zone", "Z", Pentagon],
  ["pan", "Pan", "H", Hand],
];

function Caption() {
  const { surveying, totals } = store.state.value;
  if (store.watched.value) {
    const white = store.watched.value.box ? "White is the crossing in question. " : "";
    return `${white}Green crossings are counted, and red ones are not.`;
  }
  if (totals && store.tool.value === "pan") {
    if (store.unchecked.value.length) return "Choose a crossing to watch it.";
    return "Nothing is left in doubt. Choose any crossing to watch it, or export.";
  }
  if (store.tool.value === "zone") return "Click the corners of the part to count in.";
  const waiting = surveying ? " The paths are being traced…" : "";
  return `Click the two ends of a line across the paths, where objects are apart.${waiting}`;
}

export const workspace: Workspace = {
  name: "video review",
  shortcuts: {
    Draw: [...toolKeys(TOOLS, store.tool), ["C", "Count", store.count]],
    Check: [
      ["Enter", "Confirm", () => store.ruleOnWatched(true)],
      ["X", "Delete", () => store.ruleOnWatched(false)],
      ["1–9", "Add one, in direction 1 or 2", store.addCrossing],
      ["↓", "Next crossing", () => store.step(1)],
      ["↑", "Previous crossing", () => store.step(-1)],
      ["K", "Play or pause", () => (store.playing.value = !store.playing.value)],
      ["→", "Next frame", () => store.stepFrame(1)],
      ["←", "Previous frame", () => store.stepFrame(-1)],
      ["Escape", "Back to the paths", () => store.watchEpisode(undefined)],
    ],
  },
  Left: () => (
    <>
      <Lines />
      <Episodes />
    </>
  ),
  Right: () => (
    <>
      <Totals />
      <Watched />
    </>
  ),
  Tools: () => <ToolButtons tools={TOOLS} chosen={store.tool} />,
  Caption,
  equip,
  busy: () => store.state.value.surveying || store.state.value.counting,
  exportable: () => (store.state.value.totals ? "all" : null),
  contents: {
    "events.csv": "A row for each crossing",
    "totals.csv": "The counts in each period, with their intervals",
    "movements.csv": "The counts from each line to each other",
    "counts.json": "The lines and their totals",
  },
};
