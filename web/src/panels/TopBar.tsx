import { Check, CloudOff, Download, Keyboard, Redo2, Undo2 } from "lucide-preact";
import { openExport, redo, undo } from "../actions";
import { count, percent } from "../format";
import { connected, dialog, lastSaved, paintedClasses, scene, state, unsaved } from "../store";
import { IconButton } from "./parts";

function Saved() {
  if (!connected.value || !lastSaved.value) {
    return (
      <span class="saved lost">
        <CloudOff size={15} /> {connected.value ? "Last change not made" : "Not connected"}
      </span>
    );
  }
  return (
    <span class="saved" title={`Every stroke is kept in ${scene.folder}`}>
      <Check size={15} /> {unsaved.value ? "Saving" : "Saved"}
    </span>
  );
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
      <IconButton
        icon={Undo2}
        label={`Undo${undoable ? `: ${undoable}` : ""}`}
        keys="Ctrl Z"
        disabled={!undoable}
        onClick={undo}
      />
      <IconButton
        icon={Redo2}
        label={`Redo${redoable ? `: ${redoable}` : ""}`}
        keys="Ctrl Y"
        disabled={!redoable}
        onClick={redo}
      />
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
