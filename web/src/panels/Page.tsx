// The frame that every workspace fills.

import type OpenLayersMap from "ol/Map";
import type { ComponentType } from "preact";
import type { Shortcuts } from "../keys";
import { dialog, picture } from "../store";
import { ExportDialog } from "./ExportDialog";
import { KeysDialog } from "./KeysDialog";
import { Stage } from "./Stage";
import { TopBar } from "./TopBar";

export interface Workspace {
  /** Its command. */
  name: string;
  shortcuts: Shortcuts;
  Left: ComponentType;
  Right: ComponentType;
  Tools?: ComponentType;
  /** What to do next, or what the map shows. */
  Caption: ComponentType;
  equip: (map: OpenLayersMap, target: HTMLElement) => void;
  busy: () => boolean;
  /** How much there is to export now. */
  exportable: () => "all" | "labels" | null;
  /** What each exported file holds. */
  contents: Record<string, string>;
}

export function Page({ workspace }: { workspace: Workspace }) {
  return (
    <>
      <TopBar workspace={workspace} />
      <aside class="side left">
        <workspace.Left />
      </aside>
      <Stage key={picture.value} workspace={workspace} />
      <aside class="side right">
        <workspace.Right />
      </aside>
      {dialog.value === "export" && <ExportDialog contents={workspace.contents} />}
      {dialog.value === "keys" && <KeysDialog own={workspace.shortcuts} />}
    </>
  );
}
