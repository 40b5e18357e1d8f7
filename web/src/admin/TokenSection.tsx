// Lists the org's tokens, and creates and revokes them.

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import type { Identity, Token } from "../api/types";
import { formatDateTime, pluralize } from "../format";
import { link } from "../route";
import { Table } from "../ui/Table";
import { type AdminActions, onSubmitted } from "./actions";
import { describeRole, describeToken } from "./describeToken";

const ROLES = {
  read: "Read",
  answer: "Read, and answer agents",
  push: "Push to one workspace",
  admin: "Admin",
};
const LIFETIMES = { "30d": "30 days", "1d": "1 day", "365d": "1 year", "": "As long as allowed" };

function isActive({ revokedAt, expiresAt }: Token): boolean {
  return !revokedAt && (!expiresAt || Date.parse(expiresAt) > Date.now());
}

function describeEnd({ revokedAt, expiresAt }: Token): string {
  if (revokedAt) return `Revoked ${formatDateTime(revokedAt)}`;
  return expiresAt ? formatDateTime(expiresAt) : "Never";
}

function renderOptions(labels: Record<string, string>): JSX.Element[] {
  return Object.entries(labels).map(([value, label]) => <option value={value}>{label}</option>);
}

interface Props {
  me: Identity;
  tokens: Token[];
  actions: AdminActions;
}

export function TokenSection({ me, tokens, actions }: Props): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const active = tokens.filter(isActive);
  const renderName = ({ id, name }: Token): JSX.Element => (
    <>
      <a href={link(["audit"], { actor: id })} title="What this token did">
        <bdi>{name ?? id}</bdi>
      </a>{" "}
      <small>{[name && id, id === me.actor && "this browser"].filter(Boolean).join(", ")}</small>
    </>
  );
  const renderRevoke = (token: Token): JSX.Element | false =>
    isActive(token) && (
      <button
        aria-label={`Revoke ${token.name ?? token.id}`}
        onClick={() => actions.remove("tokens", token.id, `Revoke ${describeToken(token)}?`)}
      >
        Revoke
      </button>
    );
  return (
    <section class="admin-section" aria-label="Tokens">
      <h2>Tokens</h2>
      <form class="filters" onSubmit={onSubmitted((fields) => actions.create("tokens", fields))}>
        <input
          name="name"
          required
          aria-label="Name of the token"
          placeholder="Whose it is, or what it is for"
          autocomplete="off"
        />
        <select name="role" aria-label="Role">
          {renderOptions(ROLES)}
        </select>
        <select name="workspace" aria-label="Limit to a workspace">
          <option value="">All workspaces</option>
          {me.workspaces.map(({ id }) => (
            <option key={id}>{id}</option>
          ))}
        </select>
        <select name="expires" aria-label="Lifetime">
          {renderOptions(LIFETIMES)}
        </select>
        <button class="primary">Create token</button>
      </form>
      <Table
        items={(showsAll ? tokens : active).toReversed()}
        keyOf={({ id }) => id}
        columns={[
          { name: "Token", render: renderName },
          { name: "Role", render: describeRole },
          { name: "Created", class: "muted", render: ({ createdAt }) => formatDateTime(createdAt) },
          { name: "Expires", class: "muted", render: describeEnd },
          { name: "Action", render: renderRevoke },
        ]}
      />
      {!showsAll && active.length < tokens.length && (
        <button onClick={() => setShowsAll(true)}>
          Show {pluralize(tokens.length - active.length, "expired or revoked token")}
        </button>
      )}
    </section>
  );
}
