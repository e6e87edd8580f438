import { LocateFixed, TriangleAlert } from "lucide-preact";
import { suggest, visit } from "../actions";
import { count, percent } from "../format";
import { insight, overlay, paintedClasses } from "../store";
import type { HeldOut } from "../types";
import { Bar, type Children, into, Panel, Row } from "./parts";

const NOTABLE_MISFIT = 0.1;

function Caution({ children, ...button }: { title: string; onClick: () => void } & Children) {
  return (
    <button type="button" class="suspect" {...button}>
      <TriangleAlert size={14} />
      <span>{children}</span>
    </button>
  );
}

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
          <Row
            key={code}
            name={name}
            title={`The share of ${name} that was recognised`}
            figure={recall[code] === undefined ? "–" : percent(recall[code])}
          >
            <Bar share={recall[code] ?? 0} colour={colour} />
          </Row>
        ))}
      </div>
      {lone.length > 0 && (
        <p class="hint">
          One stroke flatters the figure. Paint {lone.slice(0, 3).join(", ")}
          {lone.length > 3 && ` and ${lone.length - 3} more`} in a second place.
        </p>
      )}
      {suspects.map((suspect) => (
        <Caution
          key={`${suspect.row} ${suspect.column}`}
          title="Go there"
          onClick={() => visit(suspect)}
        >
          Some <b>{suspect.labelled}</b> looks like <b>{suspect.looks_like}</b>
        </Caution>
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
        <Caution title="Show where" onClick={() => into(overlay)("misfit")}>
          <b>{percent(misfit)}</b> of the image fits no class
        </Caution>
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
