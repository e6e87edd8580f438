import { adjust, resetPriors } from "../actions";
import { percent } from "../format";
import { paintedClasses } from "../store";
import { Panel, Slider } from "./parts";

/** The sliders are logarithmic: it takes a large change of prior to outweigh the evidence. */
export function Priors() {
  const painted = paintedClasses.value;
  if (painted.length < 2) return null;
  const total = painted.reduce((sum, each) => sum + each.weight, 0);
  const reset = painted.some((each) => each.weight !== 1) && (
    <button type="button" class="link" onClick={resetPriors}>
      Make equal
    </button>
  );
  return (
    <Panel title="Priors" aside={reset}>
      <div class="rows scrolls">
        {painted.map(({ code, name, colour, weight }) => (
          <div class="row" key={code} title={`How common ${name} is, before the evidence is seen`}>
            <span>{name}</span>
            <Slider
              label={`Prior of ${name}`}
              value={Math.log10(weight)}
              range={[-3, 3]}
              step={0.1}
              colour={colour}
              onInput={(power) => adjust(code, { weight: Number((10 ** power).toPrecision(2)) })}
            />
            <span class="figure">{percent(weight / total)}</span>
          </div>
        ))}
      </div>
    </Panel>
  );
}
