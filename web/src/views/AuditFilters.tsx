// The controls that filter the audit log. Their values are kept in the route's query.

import type { ComponentChildren, JSX } from "preact";

import { describeToken } from "../admin/describeToken";
import type { AuditEvent, Identity, Token } from "../api/types";
import { sortedSessions } from "../board/sessions";
import { route, setQuery } from "../route";
import { type Option, Select } from "../ui/Select";

const ACTORS_WITHOUT_TOKEN = ["local", "anonymous", "cli", "sign-on"];
const MAX_SUGGESTED_SESSIONS = 200;

/** The dashboard's own requests would fill the log, but a question about one subject needs them. */
export function hidesOwnRequests({
  own,
  actor,
  person,
  workspace,
  session,
}: Record<string, string>): boolean {
  return own ? own === "hide" : !(actor || person || workspace || session);
}

function setFilter(name: string, value: string): void {
  setQuery({ [name]: value, after: undefined });
}

interface Props {
  me: Identity;
  tokens: Token[];
  events: AuditEvent[];
  children: ComponentChildren;
}

export function AuditFilters({ me, tokens, events, children }: Props): JSX.Element {
  const query = Object.fromEntries(route.value.query);
  const asOption = (value: string): Option => ({ value, label: value });
  // A person gets a new token at each sign-on, and one who was refused has none.
  const names = [...tokens.map(({ name }) => name), ...events.map(({ actorName }) => actorName)];
  const people = [...new Set(names)].flatMap((name) => name ?? []).sort();
  const actors = [
    ...ACTORS_WITHOUT_TOKEN.map(asOption),
    ...tokens.map((token) => ({ value: token.id, label: describeToken(token) })),
  ];
  const renderSelect = (name: string, allLabel: string, options: Option[]): JSX.Element => (
    <Select
      name={name}
      allLabel={allLabel}
      options={options}
      value={query[name] ?? ""}
      onChange={(value) => setFilter(name, value)}
    />
  );
  const renderTime = (name: string, label: string): JSX.Element => (
    <label>
      {label}{" "}
      <input
        type="datetime-local"
        value={query[name] ?? ""}
        onChange={({ currentTarget }) => setFilter(name, currentTarget.value)}
      />
    </label>
  );
  return (
    <div class="filters">
      {renderSelect("person", "Everyone", people.map(asOption))}
      {renderSelect("actor", "All tokens", actors)}
      {renderSelect(
        "workspace",
        "All workspaces",
        me.workspaces.map(({ id }) => asOption(id)),
      )}
      <input
        type="search"
        data-filter
        aria-label="session"
        placeholder="A session's title or whole id"
        list="session-ids"
        // The input holds what is being typed. The key resets it when the route's filter changes.
        key={query.session}
        defaultValue={query.session}
        onChange={({ currentTarget }) =>
          setFilter("session", idOfSession(currentTarget.value.trim()))
        }
      />
      <datalist id="session-ids">
        {sortedSessions.value.slice(0, MAX_SUGGESTED_SESSIONS).map(({ id, title }) => (
          <option value={id} label={title} />
        ))}
      </datalist>
      {renderTime("from", "From")}
      {renderTime("to", "Before")}
      <label>
        <input
          type="checkbox"
          checked={hidesOwnRequests(query)}
          onChange={({ currentTarget }) =>
            setFilter("own", currentTarget.checked ? "hide" : "show")
          }
        />{" "}
        Hide my own requests
      </label>
      {children}
    </div>
  );
}

function idOfSession(titleOrId: string): string {
  const named = sortedSessions.value.filter(({ title }) => title === titleOrId);
  return (named.length === 1 && named[0]?.id) || titleOrId;
}
