import { useSignal } from "@preact/signals";
import { Plus, Trash2 } from "lucide-preact";
import { addClass, adjust, chooseClass, removeClass, rename } from "../actions";
import { count, short } from "../format";
import { activeClass, classes } from "../store";
import type { PaintClass } from "../types";
import { IconButton, Panel } from "./parts";

const MOST_LETTERS = 80;

function focusAndSelect(input: HTMLInputElement | null): void {
  input?.focus();
  input?.select();
}

/** A click chooses the class, and a click on the chosen one renames it. */
function Name({ entry, active }: { entry: PaintClass; active: boolean }) {
  const editing = useSignal(false);
  if (!editing.value) {
    return (
      <button
        type="button"
        class="name"
        title={`${entry.name} (id ${entry.id})${active ? ". Click to rename" : ""}`}
        aria-pressed={active}
        onClick={() => {
          editing.value = active;
          chooseClass(entry.code);
        }}
      >
        {entry.name}
      </button>
    );
  }
  return (
    <input
      type="text"
      aria-label="Class name"
      ref={focusAndSelect}
      defaultValue={entry.name}
      maxLength={MOST_LETTERS}
      onKeyDown={({ key, currentTarget }) => {
        if (key === "Escape") currentTarget.value = entry.name;
        if (key === "Enter" || key === "Escape") currentTarget.blur();
      }}
      onBlur={({ currentTarget: { value } }) => {
        if (editing.value && value.trim() && value !== entry.name) rename(entry.code, value);
        editing.value = false;
      }}
    />
  );
}

function Row({ entry, number }: { entry: PaintClass; number: number }) {
  const active = entry.code === activeClass.value?.code;
  return (
    <li class={active ? "active" : ""}>
      <input
        type="color"
        aria-label={`Colour of ${entry.name}`}
        value={entry.colour}
        onInput={(event) => adjust(entry.code, { colour: event.currentTarget.value })}
      />
      <Name entry={entry} active={active} />
      <span class="figure" title={`${count(entry.pixels)} painted pixels`}>
        {entry.pixels ? `${short(entry.pixels)} px` : ""}
      </span>
      <span class="end">
        {number < 10 && <kbd>{number}</kbd>}
        <IconButton
          icon={Trash2}
          label={`Delete ${entry.name}`}
          onClick={() => removeClass(entry.code)}
        />
      </span>
    </li>
  );
}

export function Classes() {
  const add = (
    <button type="button" class="link" title="Add a class (A)" onClick={addClass}>
      <Plus size={14} /> Add class
    </button>
  );
  return (
    <Panel title="Classes" aside={add}>
      <ul class="classes">
        {classes.value.map((entry, index) => (
          <Row key={entry.code} entry={entry} number={index + 1} />
        ))}
      </ul>
    </Panel>
  );
}
