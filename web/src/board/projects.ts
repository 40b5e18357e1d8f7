// Which project a session belongs to, and the short name that tells it from the others.

import { computed } from "@preact/signals";

import type { Summary } from "../api/types";
import { basename, comparablePath, shortNames } from "../paths";
import { listStatus, sortedSessions } from "./sessions";

/** A node of release 0.1.0 names no project, so the working directory stands in for it. */
export function projectOf({ project, cwd }: Pick<Summary, "project" | "cwd">): string | undefined {
  return project ?? cwd;
}

/** Returns a text that is the same for all the sessions of one project. */
export function projectKey(session: Pick<Summary, "project" | "cwd">): string {
  return comparablePath(projectOf(session) ?? "");
}

/** The short name of every project, by its key. It covers the sessions that are too old to be listed. */
export const projectNames = computed(() =>
  shortNames([
    ...sortedSessions.value.flatMap((session) => projectOf(session) ?? []),
    ...listStatus.value.overviews.flatMap(({ projects }) => projects.map(({ project }) => project)),
  ]),
);

/** Takes a project's directory or its key. */
export function projectName(project: string | undefined): string {
  return projectNames.value.get(comparablePath(project ?? "")) ?? basename(project);
}
