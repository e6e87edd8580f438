import { useSignal } from "@preact/signals";
import { Check, Copy, Download, ExternalLink, Folder } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { cancelExport, startExport } from "../actions";
import { address, get } from "../api";
import { complain } from "../saving";
import { state } from "../store";
import type { ExportFolder, ExportProgress } from "../types";
import { Dialog, IconButton, into } from "./parts";

type Contents = { contents: Record<string, string> };

const TITLES = {
  running: "Exporting",
  done: "Exported",
  failed: "The export failed",
  cancelled: "The export was cancelled",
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

function Files({ folder, contents }: { folder: ExportFolder } & Contents) {
  const held = Object.entries(contents).filter(([name]) => folder.files.includes(name));
  return (
    <>
      <code>{folder.path}</code>
      <div class="files">
        {held.map(([name, words]) => {
          const plain = !name.endsWith("/");
          const Icon = plain ? (name.endsWith(".html") ? ExternalLink : Download) : Folder;
          const href = plain ? address(`exports/${folder.name}/${name}`) : undefined;
          return (
            <a key={name} href={href} target="_blank" rel="noreferrer">
              <Icon size={15} /> <b>{name}</b> {words}
            </a>
          );
        })}
      </div>
      {folder.command && (
        <>
          <h3>From the command line</h3>
          <Command text={folder.command} />
        </>
      )}
    </>
  );
}

function Running({ job }: { job: ExportProgress }) {
  return (
    <>
      <p>{job.task}</p>
      {job.share === null ? <progress /> : <progress value={job.share} />}
      <p class="quiet">You can close this and go on. The page will say when it is done.</p>
      <footer>
        <button type="button" onClick={cancelExport}>
          Cancel the export
        </button>
      </footer>
    </>
  );
}

function Done({ job }: { job: ExportProgress }) {
  return (
    <>
      {!job.current && <p class="hint">There have been changes since this export.</p>}
      {job.findings.map((note, index) => (
        <p class={index ? "quiet" : ""} key={note}>
          {note}
        </p>
      ))}
    </>
  );
}

function Stopped({ job, contents }: { job: ExportProgress } & Contents) {
  return (
    <>
      <p>{job.error || "Nothing was written."}</p>
      <footer>
        {"labels/" in contents && (
          <button type="button" onClick={() => startExport(true)}>
            Export only the labels
          </button>
        )}
        <button type="button" class="primary" onClick={() => startExport(false)}>
          Export again
        </button>
      </footer>
    </>
  );
}

const BODIES = { running: Running, done: Done, failed: Stopped, cancelled: Stopped };

export function ExportDialog({ contents }: Contents) {
  const [job, folders] = [state.value.export, useSignal<ExportFolder[] | null>(null)];
  useEffect(() => {
    get<ExportFolder[]>("exports").then(into(folders), complain);
  }, [job?.name, job?.status]);
  const Body = job && BODIES[job.status];
  return (
    <Dialog title={job ? TITLES[job.status] : "Exports"}>
      {Body && <Body job={job} contents={contents} />}
      {!job && folders.value?.length === 0 && <p class="empty">Nothing has been exported yet.</p>}
      {folders.value?.map((folder, index) => (
        <details key={folder.name} open={job ? folder.name === job.name : index === 0}>
          <summary>{folder.name}</summary>
          <Files folder={folder} contents={contents} />
        </details>
      ))}
    </Dialog>
  );
}
