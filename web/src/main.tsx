import { render } from "preact";
import { watchExports } from "./actions";
import { guardButtons, listenToKeys } from "./keys";
import { Page } from "./panels/Page";
import { keepInStep } from "./saving";
import { opening } from "./store";

const WORKSPACES = {
  pixels: () => import("./workspaces/pixels/workspace"),
  objects: () => import("./workspaces/objects/workspace"),
  check: () => import("./workspaces/check/workspace"),
  review: () => import("./workspaces/review/workspace"),
};

const { workspace } = await WORKSPACES[opening.kind]();
document.title = `${opening.title} · bayesight ${workspace.name}`;
render(<Page workspace={workspace} />, document.body);
keepInStep(workspace.busy);
watchExports();
guardButtons();
listenToKeys(workspace.shortcuts);
