import { activeClass, classes, markedClasses } from "../../classes";
import { percent } from "../../format";
import { Dot } from "../../panels/parts";
import * as store from "./store";

function NextStep() {
  const active = activeClass.value;
  const other = classes.value.find((each) => !each.marks);
  if (!active || !other) return <>Add a class to paint.</>;
  if (active.marks) {
    return (
      <>
        Now choose <Dot colour={other.colour} /> <b>{other.name}</b> and paint over something else.
      </>
    );
  }
  return (
    <>
      Paint over an example of <Dot colour={active.colour} /> <b>{active.name}</b>. Scroll to zoom,
      right-drag to pan.
    </>
  );
}

function WhichModel() {
  if (store.settled.value) {
    return (
      <>
        <b class="badge full">Full model</b> This is what an export gives.
      </>
    );
  }
  const { task = "", share = null, problem = "" } = store.settling.value ?? {};
  const step = task ? `${task}${share === null ? "…" : `: ${percent(share)}`}` : "";
  return (
    <>
      <b class="badge">Preview</b>{" "}
      {problem ? `No full model: ${problem}` : `The full model follows. ${step}`}
    </>
  );
}

const LEGENDS = {
  map: null,
  none: null,
  confidence: (
    <span>
      Confidence: 0 <i class="ramp" /> 1
    </span>
  ),
  misfit: <span>Unlike anything painted: pink in colour, amber in its surroundings.</span>,
};

export function Caption() {
  if (markedClasses.value.length < 2) {
    return store.tool.value === "polygon" ? "Click the corners, then press Enter." : <NextStep />;
  }
  if (!store.shown.value || store.state.value.preparing) return "Preparing the preview…";
  if (store.shown.value.model === "none") return store.insight.value?.problem;
  return (
    <>
      <WhichModel /> {LEGENDS[store.overlay.value]}
    </>
  );
}
