import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { helpIsOpen, KEYS } from "../keys";

export function Help(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const open = helpIsOpen.value;
  useLayoutEffect(() => void (open && dialog.current?.showModal()), [open]);
  const keys = [
    ...Object.entries(KEYS),
    ["Enter", { does: "Open the row" }] as const,
    ["Ctrl K", { does: "Search every transcript" }] as const,
  ];
  return (
    <dialog ref={dialog} aria-label="Keys" onClose={() => (helpIsOpen.value = false)}>
      <h2>Keys</h2>
      <dl>
        {keys.map(([key, { does }]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
      <button onClick={() => dialog.current?.close()}>Close</button>
    </dialog>
  );
}
