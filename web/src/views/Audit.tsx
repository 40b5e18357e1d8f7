// The audit log's page, for admins: who read or changed what.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { AuditLog, Identity, Tokens } from "../api/types";
import { link, route, setQuery } from "../route";
import { Loading, Notice, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { EventTable } from "./EventTable";

export function Audit({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const query = Object.fromEntries(route.value.query);
  const { value, error } = useLoad(() => get<AuditLog>(`${base}/audit-logs`, query), [route.value]);
  const { value: tokenList } = useLoad(() => get<Tokens>(`${base}/tokens`), []);
  if (error) return <LoadError what="the audit log" error={error} />;
  const roles = new Map<string, string>();
  for (const { id, role, workspace } of tokenList?.tokens ?? []) {
    roles.set(id, workspace ? `${role}: ${workspace}` : role);
  }
  const workspaceIds = me.workspaces.map(({ id }) => id);
  const renderFilter = (name: string, allLabel: string, values: string[]): JSX.Element => (
    <select
      aria-label={name}
      value={query[name] ?? ""}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, after: undefined })}
    >
      <option value="">{allLabel}</option>
      {values.map((id) => (
        <option value={id}>{roles.has(id) ? `${id} (${roles.get(id)})` : id}</option>
      ))}
    </select>
  );
  return (
    <div class="page">
      <h1>Who read what</h1>
      <div class="filters">
        {renderFilter("actor", "Everyone", ["local", "anonymous", "cli", ...roles.keys()])}
        {renderFilter("workspace", "All workspaces", workspaceIds)}
        <button onClick={() => setQuery({ after: undefined })}>Newest</button>
        {value?.next && <a href={link(["audit"], { ...query, after: value.next })}>Older →</a>}
      </div>
      {!value && <Loading what="events" />}
      {value?.events.length === 0 && (
        <Notice title="No event matches">
          <a href="#/audit">Clear the filters</a> to see them all.
        </Notice>
      )}
      {value && value.events.length > 0 && <EventTable events={value.events} roles={roles} />}
    </div>
  );
}
