// Warns of each remote workspace that two nodes claim. Only an admin may see the nodes' URLs.

import type { JSX } from "preact";

import { get } from "../api/client";
import type { WorkspaceList } from "../api/types";
import { Banner } from "../ui/Notice";
import { useLoad } from "../ui/useLoad";

export function WorkspaceConflicts({
  org,
  reloads,
}: {
  org: string;
  reloads: number;
}): JSX.Element {
  const { value, error } = useLoad(
    () => get<WorkspaceList>(`/admin/orgs/${org}/workspaces`),
    [org, reloads],
  );
  if (error) {
    return (
      <Banner tone="warn">Cannot tell whether two nodes claim a workspace. {error.message}</Banner>
    );
  }
  const contested = value?.workspaces.filter(({ conflict }) => conflict) ?? [];
  return (
    <>
      {contested.map(({ id, url, conflict }) => (
        <Banner key={id} tone="bad">
          Two nodes claim <strong>{id}</strong>, at {url} and at {conflict}, and only one is read at
          a time. Stop one, or give it a workspace of its own.
        </Banner>
      ))}
    </>
  );
}
