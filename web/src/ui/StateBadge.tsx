// Shows a session's state and how long it has been in it.

import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { isInDoubt } from "../board/sessions";
import { Elapsed } from "./Elapsed";

export function StateBadge({ session }: { session: Summary }): JSX.Element {
  if (isInDoubt(session)) {
    return (
      <span class="state in-doubt" title={`It was ${session.state} when its node last answered`}>
        <span class="name">unknown</span>
      </span>
    );
  }
  const since = session.since ?? session.updated;
  return (
    <span
      class={`state ${session.state}`}
      title={session.inferred ? "Inferred from silence" : undefined}
    >
      <span class="name">
        {session.state}
        {session.inferred && session.state === "stuck" && "?"}
      </span>{" "}
      {since && <Elapsed since={since} />}
    </span>
  );
}
