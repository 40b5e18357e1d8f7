// A hook that searches transcripts as the user types.

import { useEffect, useState } from "preact/hooks";

import type { ApiError } from "../api/client";
import { describeGaps, hasNextPage, type Reading, readFirstPages } from "../api/readings";
import { MAX_SOURCES, sourcesFor } from "../api/sources";
import { NOT_IMPLEMENTED } from "../api/statuses";
import type { Hit, Hits, Identity } from "../api/types";
import { listStatus } from "../board/sessions";
import { useReadings } from "../ui/useReadings";

const HITS_PER_PAGE = 40;
const DEBOUNCE_MS = 150;

export interface SearchResults {
  /** The hits from all sources, the newest first. */
  hits: Hit[];
  warning: string;
  /** Whether a source ran out of time before it had filled its page. */
  wasCutShort: boolean;
}

/** What a search is limited to. An empty field limits nothing. */
export interface SearchFilters {
  project: string;
  runtime: string;
  types: string;
  session?: { id: string; workspace?: string };
}

interface Search {
  /** This is false while the results are still those of what was typed before. */
  isCurrent: boolean;
  results?: SearchResults;
  error?: ApiError;
  hasMore: boolean;
  loadingMore: boolean;
  loadMore: () => void;
}

async function search(
  me: Identity,
  q: string,
  isRegex: boolean,
  filters: SearchFilters,
): Promise<Reading<Hits>[]> {
  if (!q) return [];
  const { session, project, runtime, types } = filters;
  const scope = session ? { session: session.id } : { project, runtime };
  const query = { q, match: isRegex ? "regex" : "prefix", limit: HITS_PER_PAGE, types, ...scope };
  const sources = session ? [session.workspace] : sourcesFor(me).slice(0, MAX_SOURCES);
  const readings = await readFirstPages<Hits>(sources, "/search", query);
  return isRegex ? readings : (await Promise.all(readings.map(fallBackToWords))).flat();
}

/**
 * A node of release 0.1.0 cannot match prefixes, so it is asked for whole words. It answers 501, or
 * is named as unreachable in a fleet's answer, where the other workspaces keep their hits.
 */
async function fallBackToWords(reading: Reading<Hits>): Promise<Reading<Hits>[]> {
  const { source, path, pages, error } = reading;
  const query = { ...reading.query, match: "words" };
  if (error?.status === NOT_IMPLEMENTED) return readFirstPages([source], path, query);
  // A node that the board cannot reach either is down, and asking again would only double the wait.
  const down = listStatus.peek().unreachable;
  const unreachable = pages[0]?.unreachable ?? [];
  const retried = unreachable.filter((id) => !down.includes(id)).slice(0, MAX_SOURCES);
  return [reading, ...(await readFirstPages<Hits>(retried, path, query))];
}

function resultsOf(readings: Reading<Hits>[]): SearchResults {
  // A workspace that was asked by itself reports its own hits and failures.
  const askedAlone = new Set(readings.map(({ source }) => source));
  const distinct = readings.map((reading) => ({
    ...reading,
    pages: reading.pages.map((page) => ({
      ...page,
      hits: page.hits.filter(
        (hit) => reading.source || !hit.workspace || !askedAlone.has(hit.workspace),
      ),
      unreachable: page.unreachable?.filter((id) => !askedAlone.has(id)),
    })),
  }));
  const hits = distinct.flatMap(({ pages }) => pages).flatMap((page) => page.hits);
  return {
    hits: hits.sort((a, b) => Date.parse(b.time) - Date.parse(a.time)),
    warning: describeGaps(distinct),
    wasCutShort: readings.some(
      (reading) => hasNextPage(reading) && (reading.pages.at(-1)?.hits.length ?? 0) < HITS_PER_PAGE,
    ),
  };
}

export function useSearch(
  me: Identity,
  text: string,
  isRegex: boolean,
  filters: SearchFilters,
): Search {
  // A space at either end is part of a regular expression.
  const typed = isRegex ? text : text.trim();
  const [q, setQ] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQ(typed), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const { value, isCurrent, ...rest } = useReadings(
    () => search(me, q, isRegex, filters),
    [q, isRegex, filters],
  );
  const results = value?.length ? resultsOf(value) : undefined;
  return { ...rest, isCurrent: isCurrent && q === typed, results };
}
