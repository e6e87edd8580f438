import { percent } from "../format";
import { exportedMap, muteImage, type Overlay, opacity, overlay, showStrokes } from "../store";
import { Panel, Slider } from "./parts";

const OVERLAYS: [Overlay, string, string][] = [
  ["map", "Map", "M"],
  ["confidence", "Confidence", "C"],
  ["misfit", "Fits no class", "F"],
  ["none", "Image only", "M again"],
  ["exported", "Exported map", "X"],
];

export function Layers() {
  const strokes = (
    <label class="check" title="Show the strokes (S)">
      <input
        type="checkbox"
        checked={showStrokes.value}
        onChange={(event) => {
          showStrokes.value = event.currentTarget.checked;
        }}
      />
      Strokes
    </label>
  );
  return (
    <Panel title="Layers" aside={strokes}>
      <div class="options">
        {OVERLAYS.filter(([name]) => name !== "exported" || exportedMap.value).map(
          ([name, label, keys]) => (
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
          ),
        )}
      </div>
      <div class="row">
        <span>Opacity</span>
        <Slider
          label="Opacity"
          value={opacity.value}
          range={[0.05, 1]}
          step={0.05}
          onInput={(value) => {
            opacity.value = value;
          }}
        />
        <span class="figure">{percent(opacity.value)}</span>
      </div>
      <label class="check" title="So that its colours do not mix with those of the classes">
        <input
          type="checkbox"
          checked={muteImage.value}
          onChange={(event) => {
            muteImage.value = event.currentTarget.checked;
          }}
        />
        Mute the image under the map
      </label>
    </Panel>
  );
}
