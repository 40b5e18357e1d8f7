// Decides which sources to query in order to cover every session that the user may see.
// A gateway answers for all its workspaces at once. A node does not answer for its remote
// workspaces, so each of those is a source of its own.

import { pluralize } from "../format";
import type { Query } from "../route";
import { basePath, get } from "./client";
import { identity } from "./identity";
import type { Hits, Identity, UsageReport } from "./types";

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
 * Sends the same request to every source, and throws only if they all fail.
 * `warning` tells the user why the answers may be incomplete, and is empty if they are not.
 */
export async function queryAllSources<T extends Hits | UsageReport>(
  me: Identity,
  path: string,
  query: Query,
): Promise<{ answers: T[]; warning: string }> {
  const sources = sourcesFor(me).slice(0, MAX_SOURCES);
  const results = await Promise.allSettled(sources.map((id) => get<T>(basePath(id) + path, query)));
  const answers = results
    .filter((result) => result.status === "fulfilled")
    .map(({ value }) => value);
  if (answers.length === 0 && results[0]?.status === "rejected") throw results[0].reason;

  const failedSources = sources.filter((_, index) => results[index]?.status === "rejected");
  const unreachable = [
    ...failedSources.map((id) => id ?? "this node"),
    ...answers.flatMap((answer) => answer.unreachable ?? []),
  ];
  const warnings: string[] = [];
  if (answers.some(({ indexing }) => indexing))
    warnings.push("Still indexing, so some may be missing.");
  if (unreachable.length > 0) warnings.push(`No answer from ${unreachable.join(", ")}.`);
  const unreadable = answers.reduce((total, answer) => total + (answer.unreadable ?? 0), 0);
  if (unreadable > 0) {
    const count = pluralize(unreadable, "file or folder", "files or folders");
    warnings.push(`${count} could not be read, so some may be missing.`);
  }
  return { answers, warning: warnings.join(" ") };
}

/**
 * Returns the base path of the stream that reports a workspace's changes. A gateway has one for
 * all.
 */
export function changesBasePath(workspace: string | undefined): string {
  const isGateway = identity.peek()?.service === "gateway";
  return basePath(isGateway ? undefined : workspace);
}
