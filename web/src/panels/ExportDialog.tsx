import { useSignal } from "@preact/signals";
import { Check, Copy, Download, ExternalLink } from "lucide-preact";
import { cancelExport, startExport } from "../actions";
import { address } from "../api";
import { exportedMap, overlay, state } from "../store";
import type { Export } from "../types";
import { closeDialog, Dialog, IconButton } from "./parts";

const TITLES = {
  running: "Exporting",
  done: "Exported",
  failed: "The export failed",
  cancelled: "The export was cancelled",
};
const CONTENTS: Record<string, string> = {
  "map.tif": "The class of every pixel",
  "confidence.tif": "How sure each one is",
  "report.html": "Accuracy, and why",
  "labels.tif": "Your strokes",
  "pixels.model": "For other images like this",
};

function Command({ text }: { text: string }) {
  const copied = useSignal(false);
  return (
    <div class="command">
      <code>{text}</code>
      <IconButton
        icon={copied.value ? Check : Copy}
        label="Copy the command"
        onClick={async () => {
          await navigator.clipboard.writeText(text);
          copied.value = true;
        }}
      />
    </div>
  );
}

function Result({ job }: { job: Export }) {
  const showMap = () => {
    overlay.value = "exported";
    closeDialog();
  };
  return (
    <>
      {job.findings && <p>{job.findings.explanation}</p>}
      {job.findings?.notes.map((note) => (
        <p class="quiet" key={note}>
          {note}
        </p>
      ))}
      <h3>Saved in</h3>
      <code>{job.folder}</code>
      <div class="files">
        {job.files
          .filter((name) => name in CONTENTS)
          .map((name) => (
            <a key={name} href={address(`export/${name}`)} target="_blank" rel="noreferrer">
              {name.endsWith(".html") ? <ExternalLink size={15} /> : <Download size={15} />}
              <b>{name}</b> {CONTENTS[name]}
            </a>
          ))}
      </div>
      {job.command && (
        <>
          <h3>The same map from the command line</h3>
          <Command text={job.command} />
        </>
      )}
      {exportedMap.value && (
        <footer>
          <button type="button" class="primary" onClick={showMap}>
            Show the map
          </button>
        </footer>
      )}
    </>
  );
}

function Running({ job }: { job: Export }) {
  return (
    <>
      <p>{job.task}</p>
      {job.share === null ? <progress /> : <progress value={job.share} />}
      <p class="quiet">You can close this and go on painting. The export keeps running.</p>
      <footer>
        <button type="button" onClick={cancelExport}>
          Cancel the export
        </button>
      </footer>
    </>
  );
}

function Stopped({ job }: { job: Export }) {
  return (
    <>
      <p>{job.error || "Nothing was written."}</p>
      <footer>
        <button type="button" onClick={() => startExport(true)}>
          Export only the labels
        </button>
        <button type="button" class="primary" onClick={() => startExport(false)}>
          Export again
        </button>
      </footer>
    </>
  );
}

export function ExportDialog() {
  const job = state.value.export;
  if (!job) return null;
  const Body = { running: Running, done: Result, failed: Stopped, cancelled: Stopped }[job.status];
  return (
    <Dialog title={TITLES[job.status]}>
      <Body job={job} />
    </Dialog>
  );
}
