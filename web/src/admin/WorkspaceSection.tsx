// Lists the org's workspaces, and adds and removes them.

import type { JSX } from "preact";

import type { WorkspaceList } from "../api/types";
import { link } from "../route";
import { Table } from "../ui/Table";
import { type AdminActions, onSubmitted } from "./actions";

type Workspace = WorkspaceList["workspaces"][number];

function describeSource({ kind, cwd, url }: Workspace): string {
  if (kind === "pushed") return "Nodes that push";
  return cwd ?? url ?? "No node has joined yet";
}

function removalQuestion({ id, kind }: Workspace): string {
  const loss = kind === "pushed" ? ", and its stored transcripts are deleted for good" : "";
  return `Remove the workspace ${id}? Its tokens are revoked${loss}.`;
}

export function WorkspaceSection({
  workspaces,
  actions,
}: {
  workspaces: Workspace[];
  actions: AdminActions;
}): JSX.Element {
  const add = onSubmitted(({ id, kind }) =>
    actions.create("workspaces", { id, push: kind === "pushed" }),
  );
  const renderRemove = (workspace: Workspace): JSX.Element => (
    <button
      aria-label={`Remove ${workspace.id}`}
      onClick={() => actions.remove("workspaces", workspace.id, removalQuestion(workspace))}
    >
      Remove
    </button>
  );
  return (
    <section class="admin-section" aria-label="Workspaces">
      <h2>Workspaces</h2>
      <form class="filters" onSubmit={add}>
        <input
          name="id"
          required
          aria-label="Id of the workspace"
          placeholder="An id, such as shop"
          autocomplete="off"
          autocapitalize="off"
        />
        <select name="kind" aria-label="Kind">
          <option value="remote">Read from its node</option>
          <option value="pushed">Pushed here, and stored</option>
        </select>
        <button class="primary">Add workspace</button>
      </form>
      {workspaces.length > 0 && (
        <Table
          items={workspaces}
          keyOf={({ id }) => id}
          columns={[
            { name: "Workspace", render: ({ id }) => <a href={link(["w", id])}>{id}</a> },
            { name: "Kind", render: ({ kind }) => kind },
            { name: "Source", render: describeSource },
            { name: "Action", render: renderRemove },
          ]}
        />
      )}
    </section>
  );
}
