import { Check, CloudOff, Download, Keyboard, Redo2, Undo2 } from "lucide-preact";
import { openExport, redo, undo } from "../actions";
import { count, percent } from "../format";
import {
  connected,
  dialog,
  lastSaved,
  paintedClasses,
  scene,
  stalled,
  state,
  unsaved,
} from "../store";
import { IconButton } from "./parts";

function Saved() {
  const trouble =
    (stalled.value && "Not saved") ||
    (!connected.value && "Not connected") ||
    (!lastSaved.value && "Last change not made");
  if (trouble) {
    return (
      <span class="saved lost">
        <CloudOff size={15} /> {trouble}
      </span>
    );
  }
  return (
    <span class="saved" title={`Every stroke is kept in ${scene.folder}`}>
      <Check size={15} /> {unsaved.value ? "Saving" : "Saved"}
    </span>
  );
}

type StepProps = Omit<Parameters<typeof IconButton>[0], "label"> & {
  verb: string;
  edit: string | null;
};

function Step({ verb, edit, ...button }: StepProps) {
  const disabled = !edit || !!stalled.value;
  return <IconButton {...button} label={edit ? `${verb}: ${edit}` : verb} disabled={disabled} />;
}

export function TopBar() {
  const { undo: undoable, redo: redoable, export: job } = state.value;
  const bands = `${scene.bands.length} band${scene.bands.length > 1 ? "s" : ""}`;
  const facts = [`${count(scene.width)} × ${count(scene.height)}`, bands, scene.place?.crs];
  const running = job?.status === "running";
  return (
    <header class="top">
      <img src="icon.svg" alt="" width="26" height="26" />
      <h1>
        bayesight <span>paint</span>
      </h1>
      <p class="file">
        <b>{scene.title}</b> {facts.filter((fact) => fact && fact.length < 24).join(" · ")}
      </p>
      <Saved />
      <Step icon={Undo2} verb="Undo" keys="Ctrl Z" edit={undoable} onClick={undo} />
      <Step icon={Redo2} verb="Redo" keys="Ctrl Y" edit={redoable} onClick={redo} />
      <IconButton
        icon={Keyboard}
        label="Keyboard shortcuts"
        keys="?"
        onClick={() => {
          dialog.value = "keys";
        }}
      />
      <button
        type="button"
        class="primary"
        disabled={!paintedClasses.value.length && !running}
        onClick={openExport}
      >
        <Download size={15} />
        {running ? `Exporting ${job.share ? percent(job.share) : "…"}` : "Export"}
      </button>
    </header>
  );
}
