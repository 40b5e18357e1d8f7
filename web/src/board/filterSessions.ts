// Selects the sessions that match the filters in the route's query.

import { identity } from "../api/identity";
import type { Summary } from "../api/types";
import type { Option } from "../ui/Select";
import { projectKey, projectNames } from "./projects";
import { listStatus, sortedSessions, workspacesOf } from "./sessions";
import { STATE_ORDER } from "./sessionState";

/** A property of a session that a drop-down filters by. */
export interface Facet {
  /** The label of the option that turns this filter off. */
  allLabel: string;
  valuesFor: (session: Summary) => string[];
  /** Lists the values of all the sessions that the user may see, listed or not. */
  options: () => Option[];
}

function asOptions(values: string[]): Option[] {
  return [...new Set(values)].map((value) => ({ value, label: value }));
}

/** The facets, keyed by the name of their query parameter. */
export const FACETS = {
  state: {
    allLabel: "All states",
    valuesFor: ({ state }) => [state],
    options: () => asOptions(STATE_ORDER),
  },
  project: {
    allLabel: "All projects",
    valuesFor: (session) => [projectKey(session)],
    options: () =>
      [...projectNames.value]
        .map(([value, label]) => ({ value, label }))
        .sort((a, b) => (a.label < b.label ? -1 : 1)),
  },
  workspace: {
    allLabel: "All workspaces",
    valuesFor: workspacesOf,
    options: () => asOptions(identity.value?.workspaces.map(({ id }) => id) ?? []),
  },
  harness: {
    allLabel: "All harnesses",
    valuesFor: ({ runtime }) => [runtime],
    options: () => {
      const listed = sortedSessions.value.map(({ runtime }) => runtime);
      const older = listStatus.value.overviews.flatMap(({ runtimes }) => Object.keys(runtimes));
      return asOptions([...listed, ...older].sort());
    },
  },
} satisfies Record<string, Facet>;

function searchableText(session: Summary): string {
  const { id, title, cwd, project, branch, reason, doing, workItems } = session;
  const fields = [
    id,
    title,
    cwd,
    project,
    branch,
    reason,
    doing,
    ...workspacesOf(session),
    ...workItems,
  ];
  return fields.join(" ").toLowerCase();
}

export function hasFilters(query: URLSearchParams): boolean {
  return ["q", ...Object.keys(FACETS)].some((name) => query.get(name));
}

export function filterSessions(sessions: Summary[], query: URLSearchParams): Summary[] {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/);
  const activeFacets = Object.entries<Facet>(FACETS).filter(([name]) => query.get(name));
  return sessions.filter((session) => {
    const text = searchableText(session);
    return (
      words.every((word) => text.includes(word)) &&
      activeFacets.every(([name, facet]) =>
        facet.valuesFor(session).includes(query.get(name) ?? ""),
      )
    );
  });
}
