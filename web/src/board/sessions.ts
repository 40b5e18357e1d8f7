// Every top-level session that the user may see, merged from all sources and kept up to date.

import { computed, effect, signal, untracked } from "@preact/signals";

import { reconnecting, subscribeToChanges } from "../api/changes";
import { basePath } from "../api/client";
import { identity, refreshIdentity } from "../api/identity";
import { MAX_SOURCES, sourcesFor } from "../api/sources";
import type { Summary } from "../api/types";
import type { Change } from "../api/workerMessages";
import { isWithin } from "../paths";
import { SessionList } from "./sessionList";
import { compareSessions, needsAttention } from "./sessionState";

const RENDER_DELAY_MS = 50;

const lists = signal<SessionList[]>([]);
let renderTimer = 0;

/** Waits briefly before rendering, so that a burst of changes causes only one render. */
function scheduleRender(): void {
  if (renderTimer) return;
  renderTimer = setTimeout(() => {
    renderTimer = 0;
    // The lists change in place, so the signal needs a new array to notify its readers.
    lists.value = [...lists.peek()];
  }, RENDER_DELAY_MS);
}

/** The identity lists the workspaces, so it is out of date if a change names another. */
function watchForWorkspaces(): (change: Change) => void {
  const asked = new Set<string>();
  return (change) => {
    const id = "data" in change ? change.data.workspace : undefined;
    if (id === undefined) return;
    const isNew = !asked.has(id) && !identity.peek()?.workspaces.some((known) => known.id === id);
    if (isNew) asked.add(id);
    if (isNew || change.event === "refresh") void refreshIdentity();
  };
}

/** This changes only when the lists have to start afresh, which a new local workspace does not need. */
const userAndSources = computed(() => {
  const me = identity.value;
  return JSON.stringify(me && [me.actor, sourcesFor(me)]);
});

/** Follows every source's sessions. */
export function trackSessions(): void {
  effect(() => {
    const me = userAndSources.value ? identity.peek() : undefined;
    const sources = me ? sourcesFor(me).slice(0, MAX_SOURCES) : [];
    const newLists = sources.map((source) => new SessionList(source, scheduleRender));
    lists.value = newLists;
    const checkWorkspace = watchForWorkspaces();
    const follow = (list: SessionList): (() => void) =>
      subscribeToChanges(basePath(list.workspace), (change) => {
        list.handleChange(change);
        checkWorkspace(change);
      });
    const unsubscribers = untracked(() => newLists.map(follow));
    return () => {
      unsubscribers.forEach((unsubscribe) => unsubscribe());
      newLists.forEach((list) => list.close());
    };
  });
}

export const sortedSessions = computed(() =>
  lists.value.flatMap((list) => [...list.sessions.values()]).sort(compareSessions),
);

export const sessionsNeedingAttention = computed(() =>
  sortedSessions.value.filter((session) => needsAttention(session) && !isUnreachable(session)),
);

/** How complete `sortedSessions` is. */
export const listStatus = computed(() => {
  const all = lists.value;
  const indexing = all.some((list) => list.indexing);
  return {
    loaded: all.length === 0 || all.some((list) => list.loaded),
    /** Whether every source has given its list, or failed to, and none is still indexing. */
    settled: all.length > 0 && !indexing && all.every((list) => list.loaded),
    indexing,
    /** Why the service's own list could not be fetched. */
    error: all.find((list) => !list.workspace)?.error,
    unreadable: all.reduce((total, list) => total + list.unreadable, 0),
    /** The counts of each source that has older sessions than were fetched. */
    overviews: all.flatMap((list) => list.overview ?? []),
    unreachable: all.flatMap((list) => [...list.unreachable]).sort(),
  };
});

export function wasDeleted({ href }: Summary): boolean {
  return lists.value.some((list) => list.deleted.has(href));
}

/** Finds a top-level session on the board. A local workspace's are listed under no workspace. */
export function findSession(id: string, workspace: string | undefined): Summary | undefined {
  const isLocal = identity
    .peek()
    ?.workspaces.some((one) => one.id === workspace && one.kind === "local");
  const listedUnder = isLocal && identity.peek()?.readsApi ? undefined : workspace;
  return sortedSessions.value.find(
    (session) => session.id === id && session.workspace === listedUnder,
  );
}

/** Whether the session had not ended when the service lost touch with its node. */
export function isUnreachable({ workspace, state }: Summary): boolean {
  return state !== "ended" && listStatus.value.unreachable.includes(workspace ?? "");
}

/** Whether that is so, or this page has lost touch with the service, which is often brief. */
export function isInDoubt(session: Summary): boolean {
  return isUnreachable(session) || (reconnecting.value && session.state !== "ended");
}

/** Returns the class that colours a row or a tile. */
export function stateClass(session: Summary): string {
  return isInDoubt(session) ? "in-doubt" : session.state;
}

/**
 * Lists a session's workspaces, the innermost first. A node's summaries do not name local ones, so
 * those are matched by folder.
 */
export function workspacesOf({ workspace, cwd = "" }: Summary): string[] {
  if (workspace !== undefined) return [workspace];
  const { workspaces = [] } = identity.value ?? {};
  return workspaces
    .filter((local) => local.cwd !== undefined && isWithin(cwd, local.cwd))
    .sort((a, b) => (b.cwd?.length ?? 0) - (a.cwd?.length ?? 0))
    .map(({ id }) => id);
}
