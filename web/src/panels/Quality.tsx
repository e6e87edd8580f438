import { LocateFixed, TriangleAlert } from "lucide-preact";
import { suggest, visit } from "../actions";
import { count, percent } from "../format";
import { insight, overlay, paintedClasses } from "../store";
import type { HeldOut } from "../types";
import { Bar, Panel } from "./parts";

const NOTABLE_MISFIT = 0.1;

function Figures({ heldOut }: { heldOut: HeldOut }) {
  const { accuracy, regions, lone, recall, suspects } = heldOut;
  return (
    <>
      <div class="headline">
        <strong>{percent(accuracy, 1)}</strong>
        <p>on {count(regions)} painted regions that the quick model had not seen</p>
      </div>
      <div class="rows scrolls">
        {paintedClasses.value.map(({ code, name, colour }) => (
          <div class="row" key={code} title={`The share of ${name} that was recognised`}>
            <span>{name}</span>
            <Bar share={recall[code] ?? 0} colour={colour} />
            <span class="figure">{recall[code] === undefined ? "–" : percent(recall[code])}</span>
          </div>
        ))}
      </div>
      {lone.length > 0 && (
        <p class="hint">
          One stroke flatters the figure. Paint {lone.slice(0, 3).join(", ")}
          {lone.length > 3 && ` and ${lone.length - 3} more`} in a second place.
        </p>
      )}
      {suspects.map((suspect) => (
        <button
          type="button"
          class="suspect"
          key={`${suspect.row} ${suspect.column}`}
          title="Go there"
          onClick={() => visit(suspect)}
        >
          <TriangleAlert size={14} />
          <span>
            Some <b>{suspect.labelled}</b> looks like <b>{suspect.looks_like}</b>
          </span>
        </button>
      ))}
    </>
  );
}

export function Quality() {
  const { problem, heldOut, scatter, misfit = 0 } = insight.value;
  const tooFew = scatter ? "Paint each class in several places to measure it." : "Measuring…";
  return (
    <Panel title="Held-out accuracy">
      {heldOut ? <Figures heldOut={heldOut} /> : <p class="empty">{problem ?? tooFew}</p>}
      {misfit >= NOTABLE_MISFIT && (
        <button
          type="button"
          class="suspect"
          title="Show where"
          onClick={() => {
            overlay.value = "misfit";
          }}
        >
          <TriangleAlert size={14} />
          <span>
            <b>{percent(misfit)}</b> of the image fits no class
          </span>
        </button>
      )}
      <button
        type="button"
        class="wide"
        title="Go to where one more label would help most (N)"
        disabled={!scatter}
        onClick={() => suggest()}
      >
        <LocateFixed size={15} /> Where to label next
      </button>
    </Panel>
  );
}
