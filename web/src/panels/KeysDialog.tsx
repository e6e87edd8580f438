import { SHARED, type Shortcuts } from "../keys";
import { Dialog } from "./parts";

export function KeysDialog({ own }: { own: Shortcuts }) {
  return (
    <Dialog title="Keyboard shortcuts">
      <div class="keys">
        {Object.entries({ ...own, ...SHARED }).map(([group, entries]) => (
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
