// The page that lists the registered work items.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { Registration } from "../api/types";
import { sortedSessions } from "../board/sessions";
import { formatDateTime } from "../format";
import { link } from "../route";
import { Loading, Notice, LoadError } from "../ui/Notice";
import { StateBadge } from "../ui/StateBadge";
import { useLoad } from "../ui/useLoad";

/**
 * Registrations are polled, because the stream reports none whose transcript does not exist yet.
 */
export const REGISTRATION_POLL_INTERVAL_MS = 5000;

export function WorkItems(): JSX.Element {
  const { value, error } = useLoad(
    () => get<Registration[]>("/api/v1/sessions"),
    [],
    REGISTRATION_POLL_INTERVAL_MS,
  );
  if (error) return <LoadError what="work items" error={error} />;
  if (!value) return <Loading what="work items" />;
  if (value.length === 0) {
    return (
      <Notice title="No work items yet">
        Tie an issue to a session with <code>loggia register</code>, or as sessions start with{" "}
        <code>loggia hook</code>.
      </Notice>
    );
  }
  const sessions = new Map(sortedSessions.value.map((session) => [session.id, session]));
  // Active items come before closed ones, and the newest comes first within each status.
  const items = value.toReversed().sort((a, b) => a.status.localeCompare(b.status));
  return (
    <div class="page">
      <h1>Work items</h1>
      <table class="grid">
        <thead>
          <tr>
            {["Work item", "Status", "Session", "Pull requests", "Registered"].map((name) => (
              <th>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => {
            const session = sessions.get(item.harnessSessionId);
            return (
              <tr key={item.ref} data-row>
                <td>
                  <a href={link(["work", item.ref])}>{item.ref}</a>
                </td>
                <td>{item.status}</td>
                <td>
                  {session && <StateBadge session={session} />}{" "}
                  {session?.title ?? <code>{item.harnessSessionId}</code>}
                </td>
                <td>
                  {item.pullRequests.map(({ ref }) => (
                    <a class="chip" href={link(["work", ref])}>
                      {ref}
                    </a>
                  ))}
                </td>
                <td class="muted">{formatDateTime(item.createdAt)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
