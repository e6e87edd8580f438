import { SHORTCUTS } from "../shortcuts";
import { Dialog } from "./parts";

export function KeysDialog() {
  return (
    <Dialog title="Keyboard shortcuts">
      <div class="keys">
        {Object.entries(SHORTCUTS).map(([group, entries]) => (
          <section key={group}>
            <h3>{group}</h3>
            {entries.map(([keys, does]) => (
              <p key={keys}>
                {does} <kbd>{keys}</kbd>
              </p>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
