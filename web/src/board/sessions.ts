// Every top-level session that the user may see, merged from all sources and kept up to date.

import { computed, effect, signal, untracked } from "@preact/signals";

import { subscribeToChanges } from "../api/changes";
import { basePath } from "../api/client";
import { identity } from "../api/identity";
import { MAX_SOURCES, sourcesFor } from "../api/sources";
import type { Summary } from "../api/types";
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

/** Follows every source's sessions, and starts afresh whenever the identity changes. */
export function trackSessions(): void {
  effect(() => {
    const me = identity.value;
    const sources = me ? sourcesFor(me).slice(0, MAX_SOURCES) : [];
    const newLists = sources.map((source) => new SessionList(source, scheduleRender));
    lists.value = newLists;
    const unsubscribers = untracked(() =>
      newLists.map((list) => subscribeToChanges(basePath(list.workspace), list.handleChange)),
    );
    return () => {
      unsubscribers.forEach((unsubscribe) => unsubscribe());
      newLists.forEach((list) => list.close());
    };
  });
}

export const sortedSessions = computed(() =>
  lists.value.flatMap((list) => [...list.sessions.values()]).sort(compareSessions),
);

export const sessionsNeedingAttention = computed(() => sortedSessions.value.filter(needsAttention));

/** How complete `sortedSessions` is. */
export const listStatus = computed(() => ({
  loaded: lists.value.length === 0 || lists.value.some((list) => list.loaded),
  indexing: lists.value.some((list) => list.indexing),
  unreadable: lists.value.reduce((total, list) => total + list.unreadable, 0),
  hasMore: lists.value.some((list) => list.hasMore),
  unreachable: lists.value.flatMap((list) => [...list.unreachable]).sort(),
}));

/**
 * Finds a session's workspace. A node's summaries do not name local ones, so those are matched by
 * folder.
 */
export function workspaceOf({ workspace, cwd }: Summary): string | undefined {
  if (workspace !== undefined) return workspace;
  const { workspaces = [] } = identity.peek() ?? {};
  return workspaces.find((local) => local.cwd !== undefined && isWithin(cwd ?? "", local.cwd))?.id;
}
