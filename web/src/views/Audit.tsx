// The audit log's page, for admins: who read or changed what.

import type { JSX } from "preact";

import { describeRole } from "../admin/describeToken";
import { get } from "../api/client";
import type { AuditLog, Identity, Tokens } from "../api/types";
import { link, type Query, route, setQuery } from "../route";
import { Loading, Notice, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { AuditFilters, hidesOwnRequests } from "./AuditFilters";
import { EventTable } from "./EventTable";

/** The route holds times as the user typed them, in their own zone. */
function toTimestamp(localTime: string | undefined): string | undefined {
  return localTime && (new Date(localTime).toJSON() ?? localTime);
}

function toParameters(me: Identity, query: Record<string, string>): Query {
  const { actor, person, workspace, session, after, from, to } = query;
  return {
    actor,
    actorName: person,
    exceptRequestsBy: hidesOwnRequests(query) ? me.actor : undefined,
    workspace,
    session,
    from: toTimestamp(from),
    to: toTimestamp(to),
    after,
  };
}

export function Audit({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const query = Object.fromEntries(route.value.query);
  const { value, error } = useLoad(
    () => get<AuditLog>(`${base}/audit-logs`, toParameters(me, query)),
    [route.value],
  );
  const { value: tokenList } = useLoad(() => get<Tokens>(`${base}/tokens`), []);
  if (error?.status === 403 || error?.status === 401)
    return <LoadError what="the audit log" error={error} />;
  const tokens = tokenList?.tokens ?? [];
  const roles = new Map(tokens.map((token) => [token.id, describeRole(token)]));
  return (
    <div class="page">
      <h1>Who read what</h1>
      <AuditFilters me={me} tokens={tokens} events={value?.events ?? []}>
        <button onClick={() => setQuery({ after: undefined })}>Newest</button>
        {value?.next && <a href={link(["audit"], { ...query, after: value.next })}>Older →</a>}
      </AuditFilters>
      {error && <LoadError what="the audit log" error={error} />}
      {!value && !error && <Loading what="events" />}
      {value?.events.length === 0 && (
        <Notice title="No event matches">
          <a href="#/audit?own=show">Clear the filters</a> to see them all.
        </Notice>
      )}
      {value && value.events.length > 0 && <EventTable events={value.events} roles={roles} />}
    </div>
  );
}
