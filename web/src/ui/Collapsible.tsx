// A `details` element that renders its content only while it is open.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

interface Props {
  class?: string;
  label: ComponentChildren;
  /** Opens it at first, and again whenever this turns true or is a new object. It can be closed. */
  startsOpen?: boolean | object;
  /** This is a function so that closed content, which can be large, is never built. */
  children: () => ComponentChildren;
}

export function Collapsible({ label, startsOpen = false, children, ...rest }: Props): JSX.Element {
  const [open, setOpen] = useState(Boolean(startsOpen));
  useEffect(() => {
    if (startsOpen) setOpen(true);
  }, [startsOpen]);
  return (
    <details {...rest} open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{label}</summary>
      {open && <div class="collapsible-body">{children()}</div>}
    </details>
  );
}
