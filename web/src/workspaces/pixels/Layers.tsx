import { percent } from "../../format";
import { into, Panel, SliderRow, Tick } from "../../panels/parts";
import { muteImage, type Overlay, opacity, overlay, showStrokes } from "./store";

const OVERLAYS: [Overlay, string, string][] = [
  ["map", "Map", "M"],
  ["confidence", "Confidence", "C"],
  ["misfit", "Fits no class", "F"],
  ["none", "Image only", "M again"],
];

export function Layers() {
  const strokes = (
    <Tick
      label="Strokes"
      title="Show the strokes (S)"
      checked={showStrokes.value}
      onChange={into(showStrokes)}
    />
  );
  return (
    <Panel title="Layers" aside={strokes}>
      <div class="options">
        {OVERLAYS.map(([name, label, keys]) => (
          <button
            type="button"
            key={name}
            title={`${label} (${keys})`}
            aria-pressed={overlay.value === name}
            onClick={() => {
              overlay.value = name;
            }}
          >
            {label}
          </button>
        ))}
      </div>
      <SliderRow
        label="Opacity"
        figure={percent(opacity.value)}
        value={opacity.value}
        range={[0.05, 1]}
        step={0.05}
        onInput={into(opacity)}
      />
      <Tick
        label="Mute the image under the map"
        title="So that its colours do not mix with those of the classes"
        checked={muteImage.value}
        onChange={into(muteImage)}
      />
    </Panel>
  );
}
