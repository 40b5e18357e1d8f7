// The dialog that lists the keyboard shortcuts.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { helpIsOpen } from "../dialogs";
import { SHORTCUTS } from "../shortcuts";

export function HelpDialog(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = helpIsOpen.value;
  useLayoutEffect(() => {
    if (open) dialog.current?.showModal();
  }, [open]);
  const keys = [
    ...Object.entries(SHORTCUTS),
    ["Enter", { description: "Open the row" }] as const,
    ["Ctrl K", { description: "Search every transcript" }] as const,
  ];
  return (
    <dialog ref={dialog} aria-label="Keys" onClose={() => (helpIsOpen.value = false)}>
      <h2>Keys</h2>
      <dl>
        {keys.map(([key, { description }]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{description}</dd>
          </div>
        ))}
      </dl>
      <button onClick={() => dialog.current?.close()}>Close</button>
    </dialog>
  );
}
