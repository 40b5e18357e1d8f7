// The transcripts that an audit event names.

import type { JSX } from "preact";

import { identity } from "../api/identity";
import type { AuditEvent, Summary } from "../api/types";
import { sortedSessions } from "../board/sessions";
import { pluralize } from "../format";
import { transcriptLink } from "../route";

const MAX_UNFOLDED = 4;
const MAX_TITLE_LENGTH = 40;
const SHORT_ID_LENGTH = 8;

export function EventSessions({ event }: { event: AuditEvent }): JSX.Element {
  const { session, sessions = [], workspace } = event;
  const ids = [...new Set(session ? [session, ...sessions] : sessions)];
  const links = ids.map((id) => (
    <>
      <SessionLink id={id} workspace={workspace} />{" "}
    </>
  ));
  if (ids.length <= MAX_UNFOLDED) return <>{links}</>;
  return (
    <details>
      <summary>{pluralize(ids.length, "session")}</summary>
      {links}
    </details>
  );
}

function SessionLink({ id, workspace }: { id: string; workspace?: string }): JSX.Element {
  const label = findOnBoard(id)?.title?.slice(0, MAX_TITLE_LENGTH) ?? id.slice(0, SHORT_ID_LENGTH);
  // A gateway reads a transcript only under its workspace, which a search of the fleet does not name.
  const needsWorkspace = !workspace && identity.value?.service === "gateway";
  const target = needsWorkspace ? findOnBoard(id) : { id, workspace };
  if (!target) return <span title={id}>{label}</span>;
  return (
    <a href={transcriptLink(target)} title={id}>
      {label}
    </a>
  );
}

/** Returns nothing if several workspaces have the id, since the event may be about any of them. */
function findOnBoard(id: string): Summary | undefined {
  const matches = sortedSessions.value.filter((session) => session.id === id);
  return matches.length === 1 ? matches[0] : undefined;
}
