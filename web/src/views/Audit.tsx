import type { JSX } from "preact";

import { get } from "../api/client";
import type { AuditLog, Identity, Tokens } from "../api/types";
import { link, route, setQuery } from "../route";
import { Loading, Notice, Refused } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { EventTable } from "./EventTable";

export function Audit({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const query = Object.fromEntries(route.value.query);
  const { value, refusal } = useLoad(
    () => get<AuditLog>(`${base}/audit-logs`, query),
    [route.value],
  );
  const { value: known } = useLoad(() => get<Tokens>(`${base}/tokens`), []);
  if (refusal) return <Refused what="the audit log" refusal={refusal} />;
  const roles = new Map(
    known?.tokens.map(({ id, role, workspace }) => [
      id,
      workspace ? `${role}: ${workspace}` : role,
    ]),
  );
  const choice = (name: string, all: string, values: string[]): JSX.Element => (
    <select
      aria-label={name}
      value={query[name] ?? ""}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, after: undefined })}
    >
      <option value="">{all}</option>
      {values.map((each) => (
        <option value={each}>{roles.has(each) ? `${each} (${roles.get(each)})` : each}</option>
      ))}
    </select>
  );
  return (
    <div class="page">
      <h1>Who read what</h1>
      <div class="filters">
        {choice("actor", "Everyone", ["local", "anonymous", "cli", ...roles.keys()])}
        {choice(
          "workspace",
          "All workspaces",
          me.workspaces.map(({ id }) => id),
        )}
        <button onClick={() => setQuery({ after: undefined })}>Newest</button>
        {value?.next && <a href={link(["audit"], { ...query, after: value.next })}>Older →</a>}
      </div>
      {!value ? (
        <Loading what="events" />
      ) : value.events.length === 0 ? (
        <Notice title="No event matches">
          <a href="#/audit">Clear the filters</a> to see them all.
        </Notice>
      ) : (
        <EventTable events={value.events} roles={roles} />
      )}
    </div>
  );
}
