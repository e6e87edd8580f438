import { setDisplay } from "../actions";
import { visibleArea } from "../map/view";
import { display, image } from "../store";
import type { Display } from "../types";
import { Choice, Dot, Panel, SliderRow, Tick } from "./parts";

const CHANNELS = [
  ["Red", "#f2555a"],
  ["Green", "#3dd68c"],
  ["Blue", "#5b9dff"],
] as const;
const GREY = ["Grey", "#c5ccd6"] as const;

function Bands() {
  const look = display.value;
  const channels = look.bands.length === 1 ? [GREY] : CHANNELS;
  return (
    <div class="bands">
      {channels.map(([name, colour], channel) => (
        <span key={name}>
          <Dot colour={colour} />
          <Choice
            label={`${name} band`}
            options={image.value.bands}
            value={look.bands[channel] ?? 0}
            onChange={(band) =>
              setDisplay({ ...look, bands: look.bands.with(channel, band) }, true)
            }
          />
        </span>
      ))}
    </div>
  );
}

/** How the colours were when "One band" was ticked. */
let inColour: Display | null = null;

function showOneBand(on: boolean): void {
  const look = display.value;
  if (on) inColour = look;
  if (on) setDisplay({ ...look, bands: look.bands.slice(0, 1), limits: look.limits.slice(0, 1) });
  else setDisplay(inColour);
}

export function ImageLook() {
  const [look, { bands, firstDisplay }] = [display.value, image.value];
  const several = bands.length > 1;
  const changed = JSON.stringify(look) !== JSON.stringify(firstDisplay);
  const aside = (
    <span class="figure">
      {several && (
        <Tick label="One band" checked={look.bands.length === 1} onChange={showOneBand} />
      )}
      <button type="button" class="link" disabled={!changed} onClick={() => setDisplay(null)}>
        Reset
      </button>
    </span>
  );
  return (
    <Panel title="Image" aside={aside}>
      {several && <Bands />}
      <SliderRow
        label="Stretch"
        title="The share of pixels shown as black, and as white"
        figure={`${look.clip}%`}
        value={look.clip}
        range={[0, 10]}
        step={0.5}
        onInput={(clip) => setDisplay({ ...look, clip }, true)}
      />
      <SliderRow
        label="Gamma"
        figure={look.gamma.toFixed(1)}
        value={look.gamma}
        range={[0.4, 3]}
        step={0.1}
        onInput={(gamma) => setDisplay({ ...look, gamma })}
      />
      <button type="button" class="wide" onClick={() => setDisplay(look, visibleArea())}>
        Stretch to this view
      </button>
    </Panel>
  );
}
