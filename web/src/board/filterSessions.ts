// Selects the sessions that match the filters in the route's query.

import type { Summary } from "../api/types";
import { projectKey, projectName } from "./projects";
import { workspaceOf } from "./sessions";

/** A property of a session that a drop-down filters by. */
export interface Facet {
  /** The label of the option that turns this filter off. */
  allLabel: string;
  valueFor: (session: Summary) => string | undefined;
  /** Gives the label of a value's option, where that is not the value itself. */
  labelFor?: (value: string) => string;
}

/** The facets, keyed by the name of their query parameter. */
export const FACETS: Record<string, Facet> = {
  state: { allLabel: "All states", valueFor: ({ state }) => state },
  project: { allLabel: "All projects", valueFor: projectKey, labelFor: projectName },
  workspace: { allLabel: "All workspaces", valueFor: workspaceOf },
  harness: { allLabel: "All harnesses", valueFor: ({ runtime }) => runtime },
};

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
    workspaceOf(session),
    ...workItems,
  ];
  return fields.join(" ").toLowerCase();
}

export function filterSessions(sessions: Summary[], query: URLSearchParams): Summary[] {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/);
  const activeFacets = Object.entries(FACETS).filter(([name]) => query.has(name));
  return sessions.filter((session) => {
    const text = searchableText(session);
    return (
      words.every((word) => text.includes(word)) &&
      activeFacets.every(([name, facet]) => facet.valueFor(session) === query.get(name))
    );
  });
}
