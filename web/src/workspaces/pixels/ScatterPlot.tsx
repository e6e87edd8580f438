import { classOf } from "../../classes";
import { measure } from "../../format";
import { Choice, Panel } from "../../panels/parts";
import type { Pair } from "../../store";
import type { ClassCloud, ClassScatter } from "../../types";
import { insight, pixel, scatterAxes } from "./store";

const [WIDTH, HEIGHT] = [280, 200];
// A two-dimensional Gaussian holds 95% of its mass within this Mahalanobis distance.
const RADIUS_95 = Math.sqrt(-2 * Math.log(0.05));
const STEPS = 64;
const MARGIN = 0.08;

/** Around the Gaussian, by its Cholesky factor. */
function ellipse({ mean: [x, y], covariance: [[xx, xy], [, yy]] }: ClassCloud): Pair[] {
  const across = Math.sqrt(xx);
  const shear = across ? xy / across : 0;
  const up = Math.sqrt(Math.max(yy - shear ** 2, 0));
  return Array.from({ length: STEPS }, (_, step) => {
    const angle = (2 * Math.PI * step) / STEPS;
    const [u, v] = [RADIUS_95 * Math.cos(angle), RADIUS_95 * Math.sin(angle)];
    return [x + across * u, y + shear * u + up * v];
  });
}

/** A few round numbers within a range. */
function ticks([low, high]: Pair): number[] {
  if (!(high > low)) return [];
  const decade = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = decade * ([1, 2, 5].find((n) => (high - low) / (n * decade) <= 5) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

/** A range that holds every ellipse. */
function limits(clouds: ClassCloud[], axis: 0 | 1): Pair {
  const values = clouds.flatMap(ellipse).map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return [low - MARGIN * (high - low), high + MARGIN * (high - low)];
}

function Plot({ scatter }: { scatter: ClassScatter }) {
  const [across, up] = [limits(scatter.classes, 0), limits(scatter.classes, 1)];
  const share = (value: number, [low, high]: Pair) => (value - low) / (high - low || 1);
  const toX = (value: number) => WIDTH * share(value, across);
  const toY = (value: number) => HEIGHT * (1 - share(value, up));
  const at = ([x, y]: Pair) => `${toX(x).toFixed(1)},${toY(y).toFixed(1)}`;
  const [x, y] = scatter.axes.map((axis) => pixel.value?.features[axis]);
  return (
    <svg class="plot" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label="Scatter plot">
      {ticks(across).map((tick) => (
        <g key={tick} transform={`translate(${toX(tick)} 0)`}>
          <line y2={HEIGHT} />
          {toX(tick) < WIDTH - 30 && (
            <text x="3" y={HEIGHT - 4}>
              {measure(tick)}
            </text>
          )}
        </g>
      ))}
      {ticks(up).map((tick) => (
        <g key={tick} transform={`translate(0 ${toY(tick)})`}>
          <line x2={WIDTH} />
          {toY(tick) > 12 && toY(tick) < HEIGHT - 14 && (
            <text x="4" y="-3">
              {measure(tick)}
            </text>
          )}
        </g>
      ))}
      {scatter.classes.map((cloud) => (
        <g key={cloud.code} style={{ color: classOf(cloud.code)?.colour }}>
          <path class="points" d={cloud.points.map((point) => `M${at(point)}h0`).join("")} />
          <polygon class="ellipse" points={ellipse(cloud).map(at).join(" ")} />
        </g>
      ))}
      {x != null && y != null && <circle class="here" cx={toX(x)} cy={toY(y)} r="4.5" />}
    </svg>
  );
}

export function ScatterPlot() {
  const scatter = insight.value?.scatter;
  const best = scatterAxes.value && (
    <button
      type="button"
      class="link"
      onClick={() => {
        scatterAxes.value = null;
      }}
    >
      Best axes
    </button>
  );
  return (
    <Panel title="Scatter plot" aside={best}>
      {scatter ? (
        <>
          <Plot scatter={scatter} />
          <div class="bands">
            {(["x", "y"] as const).map((name, axis) => (
              <span key={name}>
                {name}
                <Choice
                  label={`${name} axis`}
                  options={scatter.features}
                  value={scatter.axes[axis] ?? 0}
                  onChange={(feature) => {
                    scatterAxes.value = scatter.axes.with(axis, feature) as Pair;
                  }}
                />
              </span>
            ))}
          </div>
        </>
      ) : (
        <p class="empty">Painted pixels appear here, in an ellipse for each class.</p>
      )}
    </Panel>
  );
}
