import { LocateFixed, TriangleAlert } from "lucide-preact";
import { classOf, markedClasses } from "../../classes";
import { percent, some } from "../../format";
import { Bar, type Children, Headline, Panel, Row } from "../../panels/parts";
import type { HeldOutScore } from "../../types";
import { suggest, visit } from "./actions";
import { insight, overlay, settled } from "./store";

const NOTABLE_MISFIT = 0.1;
const MOST_NAMED = 3;

function Caution({ children, ...button }: { title: string; onClick: () => void } & Children) {
  return (
    <button type="button" class="suspect" {...button}>
      <TriangleAlert size={14} />
      <span>{children}</span>
    </button>
  );
}

function basis({ groups, unit, interval }: HeldOutScore): string {
  const range = interval?.map((share) => percent(share)).join(" to ");
  return `on ${some(groups, `painted ${unit}`)}${range ? `, so likely ${range}` : ""}`;
}

/** Without a score the rows keep their places, so that nothing jumps at each stroke. */
function Figures({ score, why }: { score: HeldOutScore | null; why: string }) {
  const lone = score?.lone.map((code) => classOf(code)?.name) ?? [];
  return (
    <>
      <Headline figure={score ? percent(score.accuracy, 1) : "–"}>
        {score ? basis(score) : why}
      </Headline>
      <div class="rows scrolls">
        {markedClasses.value.map(({ code, name, colour }) => {
          const recall = score?.recall[code];
          return (
            <Row
              key={code}
              name={name}
              title={`The share of ${name} that was recognised`}
              figure={recall === undefined ? "–" : percent(recall)}
            >
              <Bar share={recall ?? 0} colour={colour} />
            </Row>
          );
        })}
      </div>
      {lone.length > 0 && (
        <p class="hint">
          A lone stroke is checked against its own parts, which flatters the figure. Paint{" "}
          {lone.slice(0, MOST_NAMED).join(", ")}
          {lone.length > MOST_NAMED && ` and ${lone.length - MOST_NAMED} more`} in a second place.
        </p>
      )}
      {score?.suspects.map(({ spot, labelled, looksLike }) => (
        <Caution key={`${labelled} ${looksLike}`} title="Go there" onClick={() => visit(spot)}>
          Some <b>{classOf(labelled)?.name}</b> looks like <b>{classOf(looksLike)?.name}</b>
        </Caution>
      ))}
    </>
  );
}

export function Quality() {
  const found = insight.value;
  const measured = settled.value && found?.settled ? found : null;
  const why = measured
    ? "Paint each class in several places to measure it."
    : "It is measured once the map has settled.";
  return (
    <Panel title="Held-out accuracy">
      {found?.scatter ? (
        <Figures score={measured?.heldOut ?? null} why={why} />
      ) : (
        <p class="empty">{found?.problem ?? "Measuring…"}</p>
      )}
      {measured && measured.misfit >= NOTABLE_MISFIT && (
        <Caution title="Show where" onClick={() => (overlay.value = "misfit")}>
          <b>{percent(measured.misfit)}</b> of the map fits no class
        </Caution>
      )}
      <button
        type="button"
        class="wide"
        title="Go to where one more label would help most (N)"
        disabled={!found?.scatter}
        onClick={() => suggest()}
      >
        <LocateFixed size={15} /> Where to label next
      </button>
    </Panel>
  );
}
