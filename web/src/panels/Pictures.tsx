import { ChevronLeft, ChevronRight } from "lucide-preact";
import { showPicture, stepPicture } from "../actions";
import { opening, picture } from "../store";
import { Choice, IconButton, Panel } from "./parts";

/** `marked` are those that have some of the user's work. */
export function Pictures({ marked }: { marked: number[] }) {
  const total = opening.pictures.length;
  if (total < 2) return null;
  const steps = (
    <span class="figure">
      <IconButton
        icon={ChevronLeft}
        label="Previous picture"
        keys=","
        repeats
        onClick={() => stepPicture(-1)}
      />
      {picture.value + 1} of {total}
      <IconButton
        icon={ChevronRight}
        label="Next picture"
        keys="."
        repeats
        onClick={() => stepPicture(1)}
      />
    </span>
  );
  const names = opening.pictures.map((name, n) => (marked.includes(n) ? `${name} ✓` : name));
  return (
    <Panel title="Pictures" aside={steps}>
      <Choice label="Picture" options={names} value={picture.value} onChange={showPicture} />
    </Panel>
  );
}
