import { ChevronLeft, ChevronRight } from "lucide-preact";
import { count, measure, percent } from "../../format";
import { Bar, Dot, Headline, IconButton, Panel } from "../../panels/parts";
import type { ClassArea } from "../../types";
import { answer, highlighted, outlines, point, state, step, UNCLEAR } from "./store";

const UNITS: [string, number][] = [
  ["km²", 1e6],
  ["ha", 1e4],
  ["m²", 1],
];

function Option(props: { choice: number; name: string; colour?: string; keys: string }) {
  const given = state.value.answers[point.value] === props.choice;
  return (
    <li class={given || highlighted.value === props.choice ? "active" : ""}>
      <Dot colour={props.colour} />
      <button
        type="button"
        class="choose"
        aria-pressed={given}
        onClick={() => answer(props.choice)}
      >
        <span class="name">{props.name}</span>
        {props.keys && <kbd>{props.keys}</kbd>}
      </button>
    </li>
  );
}

export function Question() {
  const { classes, answers } = state.value;
  const done = answers.filter((choice) => choice !== null).length;
  const keysOf = (k: number) => (k === classes.length - 1 ? "O" : k < 9 ? `${k + 1}` : "");
  const steps = (
    <span class="figure">
      <IconButton
        icon={ChevronLeft}
        label="Previous point"
        keys="←"
        repeats
        onClick={() => step(-1)}
      />
      {count(point.value + 1)} of {count(outlines.length)}
      <IconButton icon={ChevronRight} label="Next point" keys="→" repeats onClick={() => step(1)} />
    </span>
  );
  return (
    <Panel title="What is here?" aside={steps}>
      <ul class="classes">
        {classes.map(({ name, colour }, choice) => (
          <Option key={name} {...{ choice, name, colour }} keys={keysOf(choice)} />
        ))}
        <Option choice={UNCLEAR} name="I cannot tell" keys="U" />
      </ul>
      <Bar share={done / outlines.length} colour="var(--accent)" />
    </Panel>
  );
}

export function Accuracy() {
  const { accuracy, interval, answers } = state.value;
  const known = answers.filter((choice) => choice !== null && choice !== UNCLEAR).length;
  const unclear = answers.filter((choice) => choice === UNCLEAR).length;
  return (
    <Panel title="The map's accuracy">
      <Headline figure={accuracy === null ? "–" : percent(accuracy, 1)}>
        {interval === null
          ? "It needs two answers in each of the map's classes."
          : `${interval.map((end) => percent(end, 1)).join(" to ")} (95% interval), from ${count(known)} answers`}
      </Headline>
      {unclear > 0 && (
        <p class="hint">Left out as unclear: {count(unclear)}. Many would flatter the figure.</p>
      )}
    </Panel>
  );
}

function Area({ entry, unit, widest }: { entry: ClassArea; unit: number; widest: number }) {
  const { name, colour, mapped, area, interval } = entry;
  const [low = 0, high = 0] = interval ?? [];
  const at = (size: number) => `${(100 * size) / widest}%`;
  return (
    <div class="estimate" title={`On the map: ${measure(mapped / unit)}`}>
      <span>{name}</span>
      <span class="figure">
        {area === null
          ? "–"
          : `${measure(area / unit)} (${measure(low / unit)} to ${measure(high / unit)})`}
      </span>
      <span class="interval" style={{ color: colour }}>
        {interval && <i style={{ left: at(low), width: at(high - low) }} />}
        <b style={{ left: at(mapped) }} />
      </span>
    </div>
  );
}

export function Areas() {
  const { classes, inSquareMetres } = state.value;
  const widest = 1.05 * Math.max(...classes.map((c) => Math.max(c.mapped, c.interval?.[1] ?? 0)));
  const fitting = inSquareMetres && UNITS.find(([, size]) => widest >= 20 * size || size === 1);
  const [name, unit] = fitting || ["pixels", 1];
  return (
    <Panel title="True areas" aside={<span class="figure">{name}</span>}>
      {classes
        .filter((each) => each.mapped || each.area)
        .map((entry) => (
          <Area key={entry.name} {...{ entry, unit, widest }} />
        ))}
      <p class="quiet">A bar is the 95% interval, and its tick the area on the map.</p>
    </Panel>
  );
}
