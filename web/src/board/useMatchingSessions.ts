// A hook that finds the sessions that match the board's filters, however old they are.
// The live list is filtered here. If it does not hold every session, the service is asked too.

import { describeGaps, type Reading, readFirstPages, requireAnswer } from "../api/readings";
import type { ApiError } from "../api/client";
import { MAX_SOURCES, type Source, sourcesFor } from "../api/sources";
import type { Identity, Listing, Overview, Summary } from "../api/types";
import { type Query, route } from "../route";
import { useLoad } from "../ui/useLoad";
import { useReadings } from "../ui/useReadings";
import { useThrottled } from "../ui/useReloads";
import { filterSessions, hasFilters } from "./filterSessions";
import { LIST_LIMIT } from "./sessionList";
import { listStatus, sortedSessions, wasDeleted } from "./sessions";
import { compareSessions } from "./sessionState";

const FILTERED_PAGE_SIZE = 200;
const TYPING_INTERVAL_MS = 200;
const RECOUNT_INTERVAL_MS = 3000;

export interface Matches {
  sessions: Summary[];
  /** Each source's counts of all that match. There are none if `sessions` has them all. */
  counts: Overview[];
  /** Whether the service has yet to answer for the present filters. */
  isLoading: boolean;
  error?: ApiError;
  warning: string;
  /** Loads older sessions. It is left out if there are none, or a page is loading or has failed. */
  loadOlder?: () => void;
}

/** A node lists a local workspace's sessions among its own, so they are chosen by folder. */
function toRequest(me: Identity, filters: URLSearchParams): { sources: Source[]; query: Query } {
  const { q, state, project, harness: runtime, workspace } = Object.fromEntries(filters);
  const cwd = me.readsApi ? me.workspaces.find(({ id }) => id === workspace)?.cwd : undefined;
  const chosen = cwd ? undefined : workspace;
  const sources = workspace ? [chosen] : sourcesFor(me).slice(0, MAX_SOURCES);
  return { sources, query: { q: q?.trim(), state, project, runtime, cwd } };
}

export function useMatchingSessions(me: Identity): Matches {
  const filters = route.value.query;
  const live = sortedSessions.value;
  // The request is kept as JSON, so that an equal one causes no reload.
  const wanted =
    listStatus.value.overviews.length > 0 ? JSON.stringify(toRequest(me, filters)) : "";
  const asked = useThrottled(wanted, TYPING_INTERVAL_MS);
  const read = <T extends Listing | Overview>(
    path: string,
    limit?: number,
  ): Promise<Reading<T>[]> => {
    const { sources = [], query }: Partial<ReturnType<typeof toRequest>> = JSON.parse(
      asked || "{}",
    );
    return readFirstPages<T>(sources, path, { ...query, limit });
  };
  // Without filters, the first page must be as long as the live list, to reach past it.
  const pageSize = hasFilters(filters) ? FILTERED_PAGE_SIZE : LIST_LIMIT;
  const older = useReadings(() => read<Listing>("/transcripts", pageSize), [asked]);
  const endedCount = live.filter(({ state }) => state === "ended").length;
  const counted = useLoad(
    async () => requireAnswer(await read<Overview>("/overview")).flatMap(({ pages }) => pages),
    [asked, useThrottled(`${live.length} ${endedCount}`, RECOUNT_INTERVAL_MS)],
  );

  const isCurrent = asked === wanted && older.isCurrent;
  const readings = (isCurrent && older.value) || [];
  const liveHrefs = new Set(live.map(({ href }) => href));
  const fetched = readings
    .flatMap(({ pages }) => pages.flatMap(({ transcripts }) => transcripts))
    .filter((session) => !liveHrefs.has(session.href) && !wasDeleted(session));
  return {
    sessions: [...filterSessions(live, filters), ...fetched].sort(compareSessions),
    counts: (counted.dependencies?.[0] === wanted && counted.value) || [],
    isLoading: wanted !== "" && !isCurrent,
    error: older.error ?? counted.error,
    warning: describeGaps(readings),
    loadOlder:
      isCurrent && older.hasMore && !older.loadingMore && !readings.some(({ error }) => error)
        ? older.loadMore
        : undefined,
  };
}
