import { X } from "lucide-preact";
import { measure, percent, times } from "../format";
import { classOf, inspected, pixel, scene } from "../store";
import type { Evidence, Verdict } from "../types";
import { Bar, Dot, IconButton, Panel, Row } from "./parts";

type Values = (number | null)[];

const MOST_CLASSES = 3;
const [WIDTH, HEIGHT, EDGE] = [280, 76, 6];
const LEAST_BANDS_FOR_SPECTRUM = 4;

/** The pixel's bands, over each class's mean and one standard deviation either way. */
function Spectrum({ values, verdicts }: { values: Values; verdicts: Verdict[] }) {
  const bands = scene.bands.map((_, band) => band).filter((band) => values[band] != null);
  const own = bands.map((band) => values[band] ?? 0);
  const edge = ({ mean, spread }: Verdict, side: number) =>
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

function Favour({ logRatio, between }: { logRatio: number; between: [Verdict, Verdict] }) {
  const favoured = classOf(between[logRatio >= 0 ? 0 : 1].code);
  const even = Math.abs(logRatio) < 0.05;
  return (
    <dd title={even ? undefined : `In favour of ${favoured?.name}`}>
      {even ? "even" : times(logRatio)} <Dot colour={even ? undefined : favoured?.colour} />
    </dd>
  );
}

function Why({ evidence, values }: { evidence: Evidence; values: Values }) {
  const [winner, rival] = evidence.classes;
  const between: [Verdict, Verdict] = [winner, rival];
  const modelsBands = scene.bands.every((name, band) => evidence.features[band] === name);
  return (
    <>
      <div class="rows">
        {evidence.classes.slice(0, MOST_CLASSES).map(({ code, posterior }) => (
          <Row
            key={code}
            name={classOf(code)?.name}
            figure={percent(Math.min(Math.max(posterior, 1e-9), 1 - 1e-9))}
          >
            <Bar share={posterior} colour={classOf(code)?.colour} />
          </Row>
        ))}
      </div>
      {evidence.fitsNoClass && <p class="hint">It fits no class, so this is only the nearest.</p>}
      <dl class="odds">
        <dt>Prior odds</dt>
        <Favour logRatio={Math.log(winner.prior / rival.prior)} between={between} />
        <dt>Evidence, all together</dt>
        <Favour logRatio={winner.logLikelihood - rival.logLikelihood} between={between} />
        {evidence.reasons.map(({ feature, logRatio }) => [
          <dt
            key={`name ${feature}`}
            class="part"
            title={`The evidence of this alone, at ${measure(evidence.values[feature] ?? 0)}`}
          >
            {evidence.features[feature]}
          </dt>,
          <Favour key={feature} logRatio={logRatio} between={between} />,
        ])}
      </dl>
      {scene.bands.length >= LEAST_BANDS_FOR_SPECTRUM && (
        <Spectrum values={values} verdicts={modelsBands ? between : []} />
      )}
    </>
  );
}

export function PixelEvidence() {
  if (!pixel.value) {
    return (
      <Panel title="Pixel">
        <p class="empty">Right-click a pixel to see its posterior, and why.</p>
      </Panel>
    );
  }
  const { row, column, values, evidence } = pixel.value;
  const place = (
    <span class="figure">
      row {row}, column {column}
      <IconButton
        icon={X}
        label="Forget this pixel"
        onClick={() => {
          inspected.value = null;
        }}
      />
    </span>
  );
  const bare = values
    ?.slice(0, Math.min(scene.bands.length, 12))
    .map((v) => (v == null ? "–" : measure(v)));
  return (
    <Panel title="Pixel" aside={place}>
      {values && evidence ? (
        <Why evidence={evidence} values={values} />
      ) : (
        <p class="empty">{bare ? bare.join(" · ") : "No data here."}</p>
      )}
    </Panel>
  );
}
