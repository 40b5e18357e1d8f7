// The page that lists the workspaces.

import type { JSX } from "preact";
import { useEffect } from "preact/hooks";

import { refreshIdentity } from "../api/identity";
import type { Identity } from "../api/types";
import { sortedSessions, listStatus, workspaceOf } from "../board/sessions";
import { needsAttention } from "../board/sessionState";
import { link } from "../route";
import { Notice } from "../ui/Notice";
import { WorkspaceConflicts } from "./WorkspaceConflicts";

export function Workspaces({ me }: { me: Identity }): JSX.Element {
  // The list of workspaces is part of the identity, so reload that to show any new ones.
  useEffect(() => void refreshIdentity(), []);
  if (me.workspaces.length === 0) {
    return (
      <Notice title="No workspaces">
        {me.role ? (
          <>
            Add one with <code>loggia workspace add</code>.
          </>
        ) : (
          <>
            <a href="#/sign-in">Sign in</a> to see them.
          </>
        )}
      </Notice>
    );
  }
  const sessions = Map.groupBy(sortedSessions.value, workspaceOf);
  return (
    <div class="page">
      <h1>Workspaces</h1>
      {me.role === "admin" && <WorkspaceConflicts org={me.org} />}
      <table class="grid">
        <thead>
          <tr>
            {["Workspace", "Kind", "Sessions", "Need you"].map((name) => (
              <th>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {me.workspaces.map(({ id, kind, cwd }) => (
            <tr key={id} data-row>
              <td>
                <a href={link(["w", id])}>{id}</a>
              </td>
              <td>
                {kind} <small>{cwd}</small>
                {listStatus.value.unreachable.includes(id) && (
                  <span class="error-text">unreachable</span>
                )}
              </td>
              <td>{sessions.get(id)?.length ?? 0}</td>
              <td>{sessions.get(id)?.filter(needsAttention).length ?? 0}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
