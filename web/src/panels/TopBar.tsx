import { Check, CloudOff, Download, FolderClock, Keyboard, Redo2, Undo2 } from "lucide-preact";
import { openExport, redo, showExports, undo } from "../actions";
import { count, percent, some } from "../format";
import { showKeys } from "../keys";
import { corners } from "../map/outline";
import { lastSaved, stalled, unsaved } from "../saving";
import { connected, image, opening, state } from "../store";
import type { Workspace } from "./Page";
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
    <span class="saved" title={`Every change is kept in ${opening.folder}`}>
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
  return (
    <IconButton {...button} label={edit ? `${verb}: ${edit}` : verb} disabled={disabled} repeats />
  );
}

export function TopBar({ workspace }: { workspace: Workspace }) {
  const { undo: undoable, redo: redoable, export: job } = state.value;
  const { width, height, bands, crs } = image.value;
  const facts = [`${count(width)} × ${count(height)}`, some(bands.length, "band"), crs];
  const [running, exportable] = [job?.status === "running", workspace.exportable()];
  const lastStep = corners.value.length ? "The last corner" : undoable;
  return (
    <header class="top">
      <img src="icon.svg" alt="" width="26" height="26" />
      <h1>
        bayesight <span>{workspace.name}</span>
      </h1>
      <p class="file">
        <b>{opening.title}</b> {facts.filter((fact) => fact && fact.length < 24).join(" · ")}
      </p>
      <Saved />
      <Step icon={Undo2} verb="Undo" keys="Ctrl Z" edit={lastStep} onClick={undo} />
      <Step icon={Redo2} verb="Redo" keys="Ctrl Y" edit={redoable} onClick={redo} />
      <IconButton icon={Keyboard} label="Keyboard shortcuts" keys="?" onClick={showKeys} />
      <IconButton icon={FolderClock} label="Earlier results" onClick={showExports} />
      <button
        type="button"
        class="primary"
        disabled={!exportable && !running}
        onClick={() => openExport(exportable === "labels")}
      >
        <Download size={15} />
        {running ? `Exporting ${job?.share ? percent(job.share) : "…"}` : "Export"}
      </button>
    </header>
  );
}
