// A table of audit events.

import type { JSX } from "preact";

import type { AuditEvent } from "../api/types";
import { formatDateTime } from "../format";
import { Table } from "../ui/Table";
import { EventSessions } from "./EventSessions";

interface Props {
  events: AuditEvent[];
  /** A description of each token's role, keyed by the token's id. */
  roles?: Map<string, string>;
}

/** Two tokens may have one name, so a name is always shown with the token's id. */
function describeActor({ actor, actorName, address }: AuditEvent, role?: string): string {
  return [actorName && actor, role, address].filter(Boolean).join(", ");
}

function renderAction({ method, path, tool, event, decision }: AuditEvent): JSX.Element {
  return (
    <span class="path">
      {method ? `${method} ${path} ${tool ?? ""}` : <strong>{event}</strong>}
      {decision && ` ${[decision, tool].filter(Boolean).join(" ")}`}
    </span>
  );
}

function renderStatus({ status }: AuditEvent): JSX.Element | undefined {
  if (status === undefined) return undefined;
  return <span class={status >= 400 ? "error-text" : undefined}>{status}</span>;
}

function renderSubject(event: AuditEvent): JSX.Element | undefined {
  const names = [event.workspace, event.workItem, event.tokenId].filter(Boolean).join(" ");
  if (!names && !event.session && !event.sessions?.length) return undefined;
  return (
    <>
      {names} <EventSessions event={event} />
    </>
  );
}

export function EventTable({ events, roles }: Props): JSX.Element {
  const renderActor = (event: AuditEvent): JSX.Element => (
    <>
      <bdi>{event.actorName ?? event.actor}</bdi>{" "}
      <small>{describeActor(event, roles?.get(event.actor))}</small>
    </>
  );
  return (
    <Table
      items={events}
      keyOf={({ id }) => id}
      columns={[
        { name: "When", class: "muted", render: ({ ts }) => formatDateTime(ts) },
        { name: "Who", render: renderActor },
        { name: "What", render: renderAction },
        { name: "Status", render: renderStatus },
        { name: "About", render: renderSubject },
      ]}
    />
  );
}
