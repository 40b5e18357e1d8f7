// A table of audit events.

import type { JSX } from "preact";

import type { AuditEvent } from "../api/types";
import { formatDateTime } from "../format";
import { transcriptLink } from "../route";

interface Props {
  events: AuditEvent[];
  /** A description of each token's role, keyed by the token's id. */
  roles?: Map<string, string>;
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
              {event.actor}{" "}
              <small>{[roles?.get(event.actor), event.address].filter(Boolean).join(", ")}</small>
            </td>
            <td class="path">
              {event.method ? (
                `${event.method} ${event.path} ${event.tool ?? ""}`
              ) : (
                <strong>{event.event}</strong>
              )}
            </td>
            <td class={(event.status ?? 0) >= 400 ? "error-text" : undefined}>{event.status}</td>
            <td>
              {[event.workspace, event.workItem, event.tokenId].filter(Boolean).join(" ")}{" "}
              {event.session && (
                <a
                  href={transcriptLink({ id: event.session, workspace: event.workspace })}
                  title={event.session}
                >
                  {event.session.slice(0, 8)}
                </a>
              )}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
