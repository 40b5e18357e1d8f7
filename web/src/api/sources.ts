// Decides which sources to query in order to cover every session that the user may see.
// A gateway answers for all its workspaces at once. A node does not answer for its remote
// workspaces, so each of those is a source of its own.

import { basePath } from "./client";
import { identity } from "./identity";
import type { Identity } from "./types";

export const MAX_SOURCES = 12;

/** A workspace's id, or `undefined` for the service's own routes. */
export type Source = string | undefined;

export function sourcesFor(me: Identity): Source[] {
  if (me.service === "gateway") return [undefined];
  if (!me.readsApi) return me.workspaces.map(({ id }) => id);
  // A node's own routes already cover its local workspaces.
  const notLocal = me.workspaces.filter(({ kind }) => kind !== "local");
  return [undefined, ...notLocal.map(({ id }) => id)];
}

/**
 * Returns the base path of the stream that reports a workspace's changes. A gateway has one for
 * all.
 */
export function changesBasePath(workspace: string | undefined): string {
  const isGateway = identity.peek()?.service === "gateway";
  return basePath(isGateway ? undefined : workspace);
}
