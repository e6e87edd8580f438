import { Pencil, Plus, Trash2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import {
  activeClass,
  addClass,
  changeClass,
  chooseClass,
  classes,
  removeClass,
  renaming,
} from "../classes";
import type { ClassState } from "../types";
import { IconButton, Panel } from "./parts";

const MOST_LETTERS = 80;

type Marks = { describe: (marks: number) => string };

function focusAndSelect(input: HTMLInputElement | null): void {
  input?.focus();
  input?.select();
}

function NameField({ entry }: { entry: ClassState }) {
  const before = useRef(entry.name).current;
  return (
    <input
      type="text"
      aria-label="Class name"
      ref={focusAndSelect}
      defaultValue={before}
      maxLength={MOST_LETTERS}
      onKeyDown={({ key, isComposing, currentTarget }) => {
        if (isComposing) return;
        if (key === "Escape") currentTarget.value = before;
        if (key === "Enter" || key === "Escape") currentTarget.blur();
      }}
      onBlur={({ currentTarget: { value } }) => {
        if (renaming.value !== entry.code) return;
        renaming.value = 0;
        if (value.trim() && value !== before) changeClass(entry.code, { name: value });
      }}
    />
  );
}

function Row({ entry, number, describe }: { entry: ClassState; number: number } & Marks) {
  const [active, row] = [entry.code === activeClass.value?.code, useRef<HTMLLIElement>(null)];
  useLayoutEffect(() => {
    if (active) row.current?.scrollIntoView({ block: "nearest" });
  }, [active]);
  const rename = () => (renaming.value = entry.code);
  return (
    <li class={active ? "active" : ""} ref={row}>
      <input
        type="color"
        aria-label={`Colour of ${entry.name}`}
        value={entry.colour}
        onInput={(event) => changeClass(entry.code, { colour: event.currentTarget.value })}
      />
      {renaming.value === entry.code ? (
        <NameField entry={entry} />
      ) : (
        <button
          type="button"
          class="choose"
          title={`Id ${entry.id}. Double-click to rename`}
          aria-pressed={active}
          onClick={() => chooseClass(entry.code)}
          onDblClick={rename}
        >
          <span class="name">{entry.name}</span>
          <span class="figure">{entry.marks ? describe(entry.marks) : ""}</span>
          {number < 10 && <kbd>{number}</kbd>}
        </button>
      )}
    </li>
  );
}

export function Classes({ describe }: Marks) {
  const active = activeClass.value;
  const buttons = (
    <span class="figure">
      {active && (
        <>
          <IconButton
            icon={Trash2}
            label={`Delete ${active.name}`}
            onClick={() => removeClass(active)}
          />
          <IconButton
            icon={Pencil}
            label={`Rename ${active.name}`}
            keys="R"
            onClick={() => (renaming.value = active.code)}
          />
        </>
      )}
      <button type="button" class="link" title="Add a class (A)" onClick={addClass}>
        <Plus size={14} /> Add class
      </button>
    </span>
  );
  return (
    <Panel title="Classes" aside={buttons}>
      <ul class="classes">
        {classes.value.map((entry, index) => (
          <Row key={entry.code} entry={entry} number={index + 1} describe={describe} />
        ))}
      </ul>
    </Panel>
  );
}
