import { Pause, Play, Trash2 } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { count, percent } from "../../format";
import { IconButton, Panel, Slider } from "../../panels/parts";
import type { Episode } from "../../types";
import * as store from "./store";
import { isCounted } from "./tools";

// Of those listed, on either side of the one that is watched.
const NEIGHBOURS = 40;

function Drawn({ name, remove }: { name: string; remove: () => void }) {
  return (
    <li>
      <span class="name">{name}</span>
      <IconButton icon={Trash2} label={`Delete ${name}`} onClick={remove} />
    </li>
  );
}

function CountButton() {
  const { plan, counting, share, totals } = store.state.value;
  if (counting) {
    return (
      <button type="button" onClick={store.stopCounting}>
        Counting {share === null ? "…" : percent(share)}. Stop
      </button>
    );
  }
  const idle = !plan.lines.length || !!totals;
  return (
    <button type="button" class={idle ? "" : "primary"} disabled={idle} onClick={store.count}>
      Count
    </button>
  );
}

export function Lines() {
  const [{ plan, notes }, suggested] = [store.state.value, store.seen.value?.suggested];
  return (
    <Panel title="Lines">
      <ul class="classes">
        {plan.lines.map((line, n) => (
          <Drawn
            key={line.join()}
            name={`Line ${n + 1}: ${line.join(", ")}`}
            remove={() => store.draw({ lines: plan.lines.toSpliced(n, 1) })}
          />
        ))}
        {plan.zone && <Drawn name="The zone" remove={() => store.draw({ zone: null })} />}
      </ul>
      {suggested && !plan.lines.length && (
        <button type="button" onClick={() => store.draw({ lines: [suggested] })}>
          Use the line that most paths cross
        </button>
      )}
      <CountButton />
      {notes.map((note) => (
        <p class="hint" key={note}>
          {note}
        </p>
      ))}
    </Panel>
  );
}

export function Totals() {
  const { totals, plan } = store.state.value;
  return (
    <Panel title="Totals" aside={totals && <span class="figure">90% interval</span>}>
      {totals?.map(({ line, direction, count: total, interval }) => (
        <p class="total" key={`${line} ${direction}`}>
          <strong>{count(total)}</strong>
          <span>{plan.lines.length > 1 ? `line ${line}, ${direction}` : direction}</span>
          <span class="figure">{interval.map(count).join(" to ")}</span>
        </p>
      )) ?? (
        <p class="empty">
          {plan.lines.length ? "Not counted yet." : "Draw a line across the paths, and count."}
        </p>
      )}
    </Panel>
  );
}

function verdictOn(episode: Episode): string {
  if (episode.holds === null) return episode.direction ? percent(episode.pCrossing) : "";
  return episode.holds ? "✓" : "deleted";
}

function Listed({ episode }: { episode: Episode }) {
  const [active, row] = [episode === store.watched.value, useRef<HTMLLIElement>(null)];
  useLayoutEffect(() => {
    if (active) row.current?.scrollIntoView({ block: "nearest" });
  }, [active]);
  const where = store.state.value.plan.lines.length > 1 ? `, line ${episode.line}` : "";
  return (
    <li class={active ? "active" : ""} ref={row}>
      <button type="button" class="choose" onClick={() => store.watchEpisode(episode)}>
        <span class="figure">{episode.clock}</span>
        <span class={episode.doubt && episode.holds === null ? "name hint" : "name"}>
          {episode.direction || "crowded"}
          {where}
        </span>
        <span class="figure">{verdictOn(episode)}</span>
      </button>
    </li>
  );
}

export function Episodes() {
  const all = store.episodes.value;
  if (!store.state.value.totals) return null;
  const at = store.position.value;
  const left = <span class="figure">{count(store.unchecked.value.length)} in doubt</span>;
  return (
    <Panel title="Crossings" aside={left}>
      <ul class="classes tall">
        {all.slice(Math.max(at - NEIGHBOURS, 0), at + NEIGHBOURS).map((episode) => (
          <Listed key={`${episode.line} ${episode.name}`} episode={episode} />
        ))}
      </ul>
    </Panel>
  );
}

function Transport() {
  const length = store.loop.value?.seconds.length ?? 1;
  return (
    <div class="buttons">
      <IconButton
        icon={store.playing.value ? Pause : Play}
        label="Play or pause"
        keys="K"
        onClick={() => (store.playing.value = !store.playing.value)}
      />
      <Slider
        label="Frame"
        value={store.frame.value}
        range={[0, length - 1]}
        step={1}
        onInput={(at) => store.stepFrame(at - store.frame.value)}
      />
    </div>
  );
}

/** The other crossings of the loop, so that none is added twice. */
function Others({ watched }: { watched: Episode }) {
  const during = ({ line, seconds }: Episode) =>
    line === watched.line && seconds !== null && seconds >= watched.start && seconds <= watched.end;
  const others = store.episodes.value.filter((each) => each !== watched && during(each));
  return others
    .toSorted((a, b) => (a.seconds ?? 0) - (b.seconds ?? 0))
    .map((each) => (
      <label class="check" key={each.name}>
        <input
          type="checkbox"
          checked={isCounted(each)}
          onChange={() => store.rule(each, !isCounted(each))}
        />
        Count the one at {each.clock}, {each.direction}
      </label>
    ));
}

export function Watched() {
  const episode = store.watched.value;
  if (!episode) return null;
  const { direction, line } = episode;
  return (
    <Panel
      title={direction ? `Does this one cross, going ${direction}?` : "Is each crossing counted?"}
    >
      <Transport />
      <div class="buttons">
        <button type="button" class="primary" onClick={() => store.ruleOnWatched(true)}>
          Confirm <kbd>Enter</kbd>
        </button>
        {direction && (
          <button type="button" onClick={() => store.ruleOnWatched(false)}>
            Delete <kbd>X</kbd>
          </button>
        )}
      </div>
      <div class="buttons">
        {store.directionsAt(line).map((name, way) => (
          <button
            type="button"
            key={name}
            title="A crossing that was missed, at the frame shown"
            disabled={!store.loop.value}
            onClick={() => store.addCrossing(way)}
          >
            Add {name} <kbd>{way + 1}</kbd>
          </button>
        ))}
      </div>
      <Others watched={episode} />
    </Panel>
  );
}
