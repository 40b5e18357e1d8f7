import type { JSX } from "preact";

import type { Summary } from "../api/types";
import { duration, now } from "../format";

/** A state, and how long it has lasted. */
export function StateMark({ session }: { session: Summary }): JSX.Element {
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

export function Elapsed({ since }: { since: string }): JSX.Element {
  return <time dateTime={since}>{duration(now.value - Date.parse(since))}</time>;
}
