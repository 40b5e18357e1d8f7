// Divides the board's sessions into groups, and counts each with the sessions that are not listed.

import type { Overview, State, Summary } from "../api/types";
import { comparablePath } from "../paths";
import { projectKey, projectName } from "./projects";
import { isUnreachable } from "./sessions";

const STATE_GROUPS: [string, State[]][] = [
  ["Needs you", ["waiting", "stuck"]],
  ["Working", ["working"]],
  ["Idle", ["idle"]],
];

export interface SessionGroup {
  key: string;
  name: string;
  sessions: Summary[];
  total: number;
}

function makeGroup(
  key: string,
  name: string,
  sessions: Summary[],
  counts: number[] = [],
): SessionGroup {
  const counted = counts.reduce((total, count) => total + count, 0);
  return { key, name, sessions, total: Math.max(sessions.length, counted) };
}

export function groupByState(sessions: Summary[], counts: Overview[]): SessionGroup[] {
  const inStates = (states: State[]): Summary[] =>
    sessions.filter((session) => states.includes(session.state) && !isUnreachable(session));
  // The live list has every session that has not ended, and is fresher than the counts.
  const endedCounts = counts.map(({ states }) => states.ended ?? 0);
  return [
    ...STATE_GROUPS.map(([name, states]) => makeGroup(name, name, inStates(states))),
    makeGroup("unreachable", "No answer from their node", sessions.filter(isUnreachable)),
    makeGroup("ended", "Ended", inStates(["ended"]), endedCounts),
  ];
}

/** The sessions are already in the board's order, so a project that needs the user comes first. */
export function groupByProject(sessions: Summary[], counts: Overview[]): SessionGroup[] {
  const projects = counts.flatMap((overview) => overview.projects);
  const byKey = Map.groupBy(projects, ({ project }) => comparablePath(project));
  return [...Map.groupBy(sessions, projectKey)].map(([key, sessions]) => {
    const totals = byKey.get(key)?.map(({ total }) => total);
    return makeGroup(key, projectName(key) || "No project", sessions, totals);
  });
}
