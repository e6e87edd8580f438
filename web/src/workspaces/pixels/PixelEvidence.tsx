import { X } from "lucide-preact";
import { classOf } from "../../classes";
import { measure, percent, times } from "../../format";
import { Bar, Dot, IconButton, Panel, Row } from "../../panels/parts";
import { image } from "../../store";
import type { ClassShare, PixelFacts, Reason } from "../../types";
import { inspected, pixel, settled } from "./store";

type Values = (number | null)[];

const MOST_CLASSES = 3;
const MOST_REASONS = 6;
const MOST_VALUES = 12;
const [WIDTH, HEIGHT, EDGE] = [280, 76, 6];
const LEAST_BANDS_FOR_SPECTRUM = 4;

/** The pixel's bands, over each class's mean and one standard deviation either way. */
function Spectrum({ values, verdicts }: { values: Values; verdicts: ClassShare[] }) {
  const bands = values.map((_, band) => band).filter((band) => values[band] != null);
  const own = bands.map((band) => values[band] ?? 0);
  const edge = ({ mean, spread }: ClassShare, side: number) =>
    bands.map((band) => (mean[band] ?? 0) + side * (spread[band] ?? 0));
  const all = [...own, ...verdicts.flatMap((each) => [...edge(each, -1), ...edge(each, 1)])];
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const line = (levels: number[]) =>
    levels.map((level, n) => {
      const x = EDGE + ((WIDTH - 2 * EDGE) * n) / Math.max(bands.length - 1, 1);
      return `${x},${HEIGHT - EDGE - ((HEIGHT - 2 * EDGE) * (level - low)) / (high - low || 1)}`;
    });
  return (
    <svg class="plot" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="Spectrum">
      <title>The pixel's bands</title>
      {verdicts.map((each) => (
        <polygon
          key={each.code}
          class="ribbon"
          style={{ color: classOf(each.code)?.colour }}
          points={[...line(edge(each, -1)), ...line(edge(each, 1)).reverse()].join(" ")}
        />
      ))}
      <polyline class="here" points={line(own).join(" ")} />
    </svg>
  );
}

const total = (reasons: Reason[]) => reasons.reduce((sum, each) => sum + each.logOdds, 0);

/** A bar to the right for the pixel's class, or to the left for its rival. */
function Odds(props: { reason: Reason; between: ClassShare[]; longest: number }) {
  const { name, logOdds } = props.reason;
  const favoured = classOf(props.between[logOdds >= 0 ? 0 : 1]?.code ?? 0);
  const width = (50 * Math.abs(logOdds)) / props.longest;
  const bar = { width: `${width}%`, left: `${logOdds >= 0 ? 50 : 50 - width}%` };
  const even = Math.abs(logOdds) < 0.05;
  return (
    <Row
      name={name}
      figure={even ? "even" : times(logOdds)}
      title={even ? undefined : `In favour of ${favoured?.name}`}
    >
      <span class="bar either-way" data-log-odds={logOdds}>
        <i style={{ ...bar, background: favoured?.colour }} />
      </span>
    </Row>
  );
}

function Reasons({ reasons, between }: { reasons: Reason[]; between: ClassShare[] }) {
  const [winner, rival] = between.map(({ code }) => classOf(code));
  const rest = { name: "The rest", logOdds: total(reasons.slice(MOST_REASONS - 1)) };
  const listed =
    reasons.length > MOST_REASONS ? [...reasons.slice(0, MOST_REASONS - 1), rest] : reasons;
  const rows = [...listed, { name: "All together", logOdds: total(reasons) }];
  const longest = Math.max(...rows.map((each) => Math.abs(each.logOdds)), 1);
  return (
    <>
      <p class="quiet">
        The odds of <Dot colour={winner?.colour} />
        &nbsp;<b>{winner?.name}</b> against <Dot colour={rival?.colour} />
        &nbsp;<b>{rival?.name}</b>
      </p>
      <div class="rows odds">
        {rows.map((reason) => (
          <Odds key={reason.name} {...{ reason, between, longest }} />
        ))}
      </div>
    </>
  );
}

function Why({ facts, values }: { facts: PixelFacts; values: Values }) {
  const between = facts.classes.slice(0, 2);
  const sameBands = between[0]?.mean.length === values.length;
  return (
    <>
      <div class="rows">
        {facts.classes.slice(0, MOST_CLASSES).map(({ code, posterior }) => (
          <Row
            key={code}
            name={classOf(code)?.name}
            figure={percent(Math.min(Math.max(posterior, 1e-9), 1 - 1e-9))}
          >
            <Bar share={posterior} colour={classOf(code)?.colour} />
          </Row>
        ))}
      </div>
      {facts.fitsNoClass && <p class="hint">It fits no class, so this is only the nearest.</p>}
      {facts.reasons.length ? (
        <Reasons reasons={facts.reasons} between={between} />
      ) : (
        <p class="quiet">This is the preview's answer. Reasons follow once the map has settled.</p>
      )}
      {image.value.bands.length >= LEAST_BANDS_FOR_SPECTRUM && (
        <Spectrum values={values} verdicts={sameBands ? between : []} />
      )}
    </>
  );
}

export function PixelEvidence() {
  const facts = pixel.value;
  if (!facts) {
    return (
      <Panel title="Pixel">
        <p class="empty">Right-click a pixel to see its posterior, and why.</p>
      </Panel>
    );
  }
  const { spot, values } = facts;
  const place = (
    <span class="figure">
      row {spot.row}, column {spot.column}
      <IconButton icon={X} label="Forget this pixel" onClick={() => (inspected.value = null)} />
    </span>
  );
  const bare = values?.slice(0, MOST_VALUES).map((v) => (v == null ? "–" : measure(v)));
  return (
    <Panel title="Pixel" aside={place}>
      {values && facts.classes.length && facts.settled === settled.value ? (
        <Why facts={facts} values={values} />
      ) : (
        <p class="empty">{bare ? bare.join(" · ") : "No data here."}</p>
      )}
    </Panel>
  );
}
