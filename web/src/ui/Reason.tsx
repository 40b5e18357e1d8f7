// Says why a session needs attention, above its entries.

import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { Revealed } from "../text/Revealed";

export function Reason({ session }: { session: Summary }): JSX.Element | null {
  const { reason, request, state } = session;
  if (!reason) return null;
  // The reason quotes the request, so it must not show a command any differently.
  return (
    <p class={`reason ${state}`}>
      {request ? <Revealed text={reason} prose={request.kind !== "permission"} /> : reason}
    </p>
  );
}
