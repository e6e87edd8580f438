import * as store from "../store";
import { Dot } from "./parts";

function NextStep() {
  const active = store.activeClass.value;
  const other = store.classes.value.find((each) => !each.pixels);
  if (!active || !other) return <>Add a class to paint.</>;
  if (active.pixels) {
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

function words() {
  if (store.tool.value === "polygon") return "Click the corners, then press Enter. Escape cancels.";
  if (store.paintedClasses.value.length < 2) return <NextStep />;
  if (store.state.value.preparing) return "Preparing the quick model…";
  switch (store.overlay.value) {
    case "map":
      return "Live preview by a quick model. Export trains the full one.";
    case "confidence":
      return (
        <>
          The quick model's posterior: 0 <i class="ramp" /> 1
        </>
      );
    case "misfit":
      return "Unlike anything painted: pink in colour, amber in its surroundings. A solid patch may be a missing class.";
    case "exported":
      return "The exported map, by the full model.";
    default:
      return null;
  }
}

/** What to do next, or what the layer shows. */
export function Caption() {
  const text = words();
  return text && <p class="floating caption">{text}</p>;
}
