// Reads a route from several sources, a page at a time, and describes what the answers lack.

import { pluralize } from "../format";
import type { Query } from "../route";
import { type ApiError, basePath, get, toApiError } from "./client";
import { NOT_IMPLEMENTED } from "./statuses";
import type { Source } from "./sources";

/** What the answers of lists, counts, search, usage and edits have in common. */
export interface Answer {
  next?: string;
  indexing: boolean;
  unreadable?: number;
  unreachable?: string[];
}

/** What one source has answered to one query so far. */
export interface Reading<T extends Answer> {
  source: Source;
  path: string;
  query: Query;
  pages: T[];
  /** Why the latest request failed, if it did. */
  error?: ApiError;
}

export function hasNextPage({ pages }: Reading<Answer>): boolean {
  return pages.at(-1)?.next !== undefined;
}

export function isIndexing({ pages }: Reading<Answer>): boolean {
  return pages.some(({ indexing }) => indexing);
}

/** A failure keeps the earlier pages, so that the same page can be asked for again. */
export async function readNextPage<T extends Answer>(reading: Reading<T>): Promise<Reading<T>> {
  const { source, path, query, pages } = reading;
  try {
    const page = await get<T>(basePath(source) + path, { ...query, after: pages.at(-1)?.next });
    return { source, path, query, pages: [...pages, page] };
  } catch (error) {
    return { ...reading, error: toApiError(error) };
  }
}

export function readFirstPages<T extends Answer>(
  sources: Source[],
  path: string,
  query: Query,
): Promise<Reading<T>[]> {
  return Promise.all(sources.map((source) => readNextPage<T>({ source, path, query, pages: [] })));
}

/** Throws if every source failed. */
export function requireAnswer<T extends Answer>(readings: Reading<T>[]): Reading<T>[] {
  const errors = readings.flatMap(({ error }) => error ?? []);
  if (errors.length === 0 || errors.length < readings.length) return readings;
  // A mistake in the query is the failure that the user can mend.
  throw errors.find(({ status }) => status === 400) ?? errors[0];
}

/** Tells the user why the answers may be incomplete. The text is empty if they are not. */
export function describeGaps(readings: Reading<Answer>[]): string {
  const warnings: string[] = [];
  if (readings.some(isIndexing)) warnings.push("Still indexing, so some may be missing.");
  const unreachable = new Set<string>();
  let unreadable = 0;
  for (const { source = "this node", pages, error } of readings) {
    if (error?.status === NOT_IMPLEMENTED) warnings.push(`${source}: ${error.message}`);
    else if (error) unreachable.add(source);
    for (const id of pages.flatMap((page) => page.unreachable ?? [])) unreachable.add(id);
    // Every page repeats the source's count.
    unreadable += Math.max(0, ...pages.map((page) => page.unreadable ?? 0));
  }
  if (unreachable.size > 0) warnings.push(`No answer from ${[...unreachable].join(", ")}.`);
  if (unreadable > 0) {
    const count = pluralize(unreadable, "file or folder", "files or folders");
    warnings.push(`${count} could not be read, so some may be missing.`);
  }
  return warnings.join(" ");
}
