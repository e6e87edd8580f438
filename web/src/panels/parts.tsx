// Small pieces that the panels share.

import { type Signal, useSignal } from "@preact/signals";
import { type LucideIcon, X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Shortcut } from "../keys";
import { dialog, type Pair } from "../store";

export type Children = { children: ComponentChildren };

export function Panel(props: { title: string; aside?: ComponentChildren } & Children) {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function IconButton(props: {
  icon: LucideIcon;
  label: string;
  keys?: string;
  pressed?: boolean;
  disabled?: boolean;
  /** A double click is two steps. */
  repeats?: boolean;
  onClick: () => unknown;
}) {
  return (
    <button
      type="button"
      class="icon"
      data-repeats={props.repeats}
      aria-label={props.label}
      aria-pressed={props.pressed}
      title={props.keys ? `${props.label} (${props.keys})` : props.label}
      disabled={props.disabled}
      onClick={() => props.onClick()}
    >
      <props.icon size={17} />
    </button>
  );
}

/** While it is dragged it shows its own value, which the server's may trail. */
export function Slider(props: {
  label: string;
  value: number;
  range: Pair;
  step: number;
  colour?: string;
  onInput: (value: number) => unknown;
}) {
  const dragged = useSignal<number | null>(null);
  const settled = useRef<unknown>(null);
  return (
    <input
      type="range"
      aria-label={props.label}
      min={props.range[0]}
      max={props.range[1]}
      step={props.step}
      value={dragged.value ?? props.value}
      style={{ "--thumb": props.colour }}
      onInput={(event) => {
        dragged.value = event.currentTarget.valueAsNumber;
        settled.current = props.onInput(dragged.value);
      }}
      onChange={async () => {
        await settled.current;
        dragged.value = null;
      }}
    />
  );
}

/** A line of a panel: a name, a control or bar, and its figure. */
export function Row(props: { name?: string; figure: string; title?: string } & Children) {
  return (
    <div class="row" title={props.title}>
      <span>{props.name}</span>
      {props.children}
      <span class="figure">{props.figure}</span>
    </div>
  );
}

export function SliderRow(
  props: { figure: string; name?: string; title?: string } & Parameters<typeof Slider>[0],
) {
  return (
    <Row name={props.name ?? props.label} figure={props.figure} title={props.title}>
      <Slider {...props} />
    </Row>
  );
}

/** A handler that puts its value into a signal. */
export function into<T>(target: Signal<T>): (value: T) => void {
  return (value) => {
    target.value = value;
  };
}

export function Choice(props: {
  label: string;
  options: string[];
  value: number;
  onChange: (index: number) => unknown;
}) {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={({ currentTarget }) => props.onChange(currentTarget.selectedIndex)}
    >
      {props.options.map((name, index) => (
        <option key={name} value={index}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function Tick(props: {
  label: string;
  title?: string;
  checked: boolean;
  onChange: (checked: boolean) => unknown;
}) {
  return (
    <label class="check" title={props.title}>
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

export function Dot({ colour }: { colour?: string }) {
  return <i class="dot" style={{ background: colour }} />;
}

export function Bar({ share, colour }: { share: number; colour?: string }) {
  return (
    <span class="bar">
      <i style={{ width: `${100 * share}%`, background: colour }} />
    </span>
  );
}

export function Headline({ figure, children }: { figure: string } & Children) {
  return (
    <div class="headline">
      <strong>{figure}</strong>
      <p>{children}</p>
    </div>
  );
}

/** Each with its label, key and icon. */
export type Tools<T> = [T, string, string, LucideIcon][];

export const toolKeys = <T,>(tools: Tools<T>, chosen: Signal<T>) =>
  tools.map(([tool, label, key]): Shortcut => [key, label, () => (chosen.value = tool)]);

export function ToolButtons<T>({ tools, chosen }: { tools: Tools<T>; chosen: Signal<T> }) {
  return (
    <>
      {tools.map(([tool, label, keys, icon]) => (
        <IconButton
          key={label}
          {...{ icon, label, keys }}
          pressed={chosen.value === tool}
          onClick={() => (chosen.value = tool)}
        />
      ))}
      <hr />
    </>
  );
}

function closeDialog(): void {
  dialog.value = null;
}

export function Dialog({ title, children }: { title: string } & Children) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
    element.current?.focus();
  }, []);
  return (
    <dialog ref={element} aria-label={title} tabIndex={-1} onClose={closeDialog}>
      <header>
        <h2>{title}</h2>
        <IconButton icon={X} label="Close" onClick={closeDialog} />
      </header>
      {children}
    </dialog>
  );
}
