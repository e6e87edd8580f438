import { render } from "preact";
import { keepInStep } from "./actions";
import { Classes } from "./panels/Classes";
import { ExportDialog } from "./panels/ExportDialog";
import { ImageLook } from "./panels/ImageLook";
import { KeysDialog } from "./panels/KeysDialog";
import { Layers } from "./panels/Layers";
import { PixelEvidence } from "./panels/PixelEvidence";
import { Priors } from "./panels/Priors";
import { Quality } from "./panels/Quality";
import { ScatterPlot } from "./panels/ScatterPlot";
import { Stage } from "./panels/Stage";
import { TopBar } from "./panels/TopBar";
import { listenToKeys } from "./shortcuts";
import { dialog, scene } from "./store";

function Page() {
  return (
    <>
      <TopBar />
      <aside class="side left">
        <Classes />
        <Layers />
        <Priors />
        <ImageLook />
      </aside>
      <Stage />
      <aside class="side right">
        <Quality />
        <PixelEvidence />
        <ScatterPlot />
      </aside>
      {dialog.value === "export" && <ExportDialog />}
      {dialog.value === "keys" && <KeysDialog />}
    </>
  );
}

document.title = `${scene.title} · bayesight paint`;
render(<Page />, document.body);
keepInStep();
listenToKeys();
