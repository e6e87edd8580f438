import { setDisplay } from "../actions";
import { visibleArea } from "../map/view";
import { display, scene } from "../store";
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
            options={scene.bands}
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

export function ImageLook() {
  const look = display.value;
  const several = scene.bands.length > 1;
  const colourBands =
    scene.display.bands.length === 3 ? scene.display.bands : [0, 1, 2 % scene.bands.length];
  const grey = several && (
    <Tick
      label="One band"
      checked={look.bands.length === 1}
      onChange={(on) =>
        setDisplay({ ...look, bands: on ? look.bands.slice(0, 1) : colourBands }, true)
      }
    />
  );
  return (
    <Panel title="Image" aside={grey}>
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
        onInput={(gamma) => setDisplay({ ...look, gamma }, false)}
      />
      <button type="button" class="wide" onClick={() => setDisplay(look, visibleArea())}>
        Stretch to this view
      </button>
    </Panel>
  );
}
