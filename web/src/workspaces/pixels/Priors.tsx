import { changeClass, markedClasses } from "../../classes";
import { percent } from "../../format";
import { Panel, SliderRow } from "../../panels/parts";
import { resetPriors } from "./actions";

/** The sliders are logarithmic: it takes a large change of prior to outweigh the evidence. */
export function Priors() {
  const painted = markedClasses.value;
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
          <SliderRow
            key={code}
            name={name}
            label={`Prior of ${name}`}
            title={`How common ${name} is, before the evidence is seen`}
            figure={percent(weight / total)}
            value={Math.log10(weight)}
            range={[-3, 3]}
            step={0.1}
            colour={colour}
            onInput={(power) => changeClass(code, { weight: Number((10 ** power).toPrecision(2)) })}
          />
        ))}
      </div>
    </Panel>
  );
}
