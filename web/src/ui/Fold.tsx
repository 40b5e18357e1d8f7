import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

interface Props {
  class?: string;
  label: ComponentChildren;
  startsOpen?: boolean;
  /** Called only while it is open. */
  children: () => ComponentChildren;
}

export function Fold({ label, startsOpen = false, children, ...rest }: Props): JSX.Element {
  const [open, setOpen] = useState(startsOpen);
  useEffect(() => void (startsOpen && setOpen(true)), [startsOpen]);
  return (
    <details {...rest} open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{label}</summary>
      {open && <div class="folded">{children()}</div>}
    </details>
  );
}
