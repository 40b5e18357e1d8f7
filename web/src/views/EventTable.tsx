// A table of audit events.

import type { JSX } from "preact";

import type { AuditEvent } from "../api/types";
import { formatDateTime } from "../format";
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

export function EventTable({ events, roles }: Props): JSX.Element {
  return (
    <table class="grid">
      <thead>
        <tr>
          {["When", "Who", "What", "Status", "About"].map((name) => (
            <th>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {events.map((event) => (
          <tr key={event.id} data-row tabIndex={-1}>
            <td class="muted">{formatDateTime(event.ts)}</td>
            <td>
              <bdi>{event.actorName ?? event.actor}</bdi>{" "}
              <small>{describeActor(event, roles?.get(event.actor))}</small>
            </td>
            <td class="path">
              {event.method ? (
                `${event.method} ${event.path} ${event.tool ?? ""}`
              ) : (
                <strong>{event.event}</strong>
              )}
              {event.decision && ` ${[event.decision, event.tool].filter(Boolean).join(" ")}`}
            </td>
            <td class={(event.status ?? 0) >= 400 ? "error-text" : undefined}>{event.status}</td>
            <td>
              {[event.workspace, event.workItem, event.tokenId].filter(Boolean).join(" ")}{" "}
              <EventSessions event={event} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
