// The audit log's page, for admins: who read or changed what.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { AuditLog, Identity, Token, Tokens } from "../api/types";
import { link, route, setQuery } from "../route";
import { Loading, Notice, LoadError } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";
import { EventTable } from "./EventTable";

const ACTORS_WITHOUT_TOKEN = ["local", "anonymous", "cli", "sign-on"];

interface FilterOption {
  id: string;
  label?: string;
}

function describeRole({ role, workspace }: Token): string {
  return workspace ? `${role}: ${workspace}` : role;
}

function describeToken(token: Token): string {
  const { id, name } = token;
  return name ? `${name} (${id}, ${describeRole(token)})` : `${id} (${describeRole(token)})`;
}

export function Audit({ me }: { me: Identity }): JSX.Element {
  const base = `/admin/orgs/${me.org}`;
  const query = Object.fromEntries(route.value.query);
  const { value, error } = useLoad(() => get<AuditLog>(`${base}/audit-logs`, query), [route.value]);
  const { value: tokenList } = useLoad(() => get<Tokens>(`${base}/tokens`), []);
  if (error) return <LoadError what="the audit log" error={error} />;
  const tokens = tokenList?.tokens ?? [];
  const roles = new Map(tokens.map((token) => [token.id, describeRole(token)]));
  const actors: FilterOption[] = [
    ...ACTORS_WITHOUT_TOKEN.map((id) => ({ id })),
    ...tokens.map((token) => ({ id: token.id, label: describeToken(token) })),
  ];
  const renderFilter = (name: string, allLabel: string, options: FilterOption[]): JSX.Element => (
    <select
      aria-label={name}
      value={query[name] ?? ""}
      onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, after: undefined })}
    >
      <option value="">{allLabel}</option>
      {options.map(({ id, label }) => (
        <option value={id}>{label ?? id}</option>
      ))}
    </select>
  );
  return (
    <div class="page">
      <h1>Who read what</h1>
      <div class="filters">
        {renderFilter("actor", "Everyone", actors)}
        {renderFilter("workspace", "All workspaces", me.workspaces)}
        <input
          type="search"
          data-filter
          aria-label="session"
          placeholder="A session's whole id, then Enter"
          // The input holds what is being typed. The key resets it when the route's filter changes.
          key={query.session}
          defaultValue={query.session}
          onChange={({ currentTarget }) =>
            setQuery({ session: currentTarget.value.trim(), after: undefined })
          }
        />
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
