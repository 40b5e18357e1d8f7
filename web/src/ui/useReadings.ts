// A hook that holds the pages that sources have given for a query, and loads further ones.

import { useEffect, useMemo, useState } from "preact/hooks";

import {
  type Answer,
  hasNextPage,
  isIndexing,
  type Reading,
  readNextPage,
  requireAnswer,
} from "../api/readings";
import { isTemporary, Retry } from "../api/retry";
import { type LoadResult, useLoad } from "./useLoad";

const RETRY_WHILE_INDEXING_MS = 1000;

export interface Readings<T extends Answer> extends LoadResult<Reading<T>[]> {
  /** This is false while the pages are still those of earlier dependencies. */
  isCurrent: boolean;
  hasMore: boolean;
  loadingMore: boolean;
  loadMore: () => void;
  /** Starts again from the first page. */
  reload: () => void;
}

/** Calls `readFirst` again when `dependencies` change, and returns the previous pages meanwhile. */
export function useReadings<T extends Answer>(
  readFirst: () => Promise<Reading<T>[]>,
  dependencies: unknown[],
): Readings<T> {
  const [reloads, setReloads] = useState(0);
  const reload = (): void => setReloads((count) => count + 1);
  const first = useLoad(async () => requireAnswer(await readFirst()), [...dependencies, reloads]);
  // Later pages name the first ones that they continue, so that a new query discards them.
  const [later, setLater] = useState<{ of: object; readings: Reading<T>[]; loading: boolean }>();
  const continued = later?.of === first ? later : undefined;
  const readings = continued?.readings ?? first.value;

  useEffect(() => {
    if (continued || !first.value?.some(isIndexing)) return;
    const timer = setTimeout(reload, RETRY_WHILE_INDEXING_MS);
    return () => clearTimeout(timer);
  }, [first, continued]);

  // `useLoad` tries again only if every source has failed on its first page.
  const retry = useMemo(() => new Retry(), []);
  useEffect(() => {
    const failure = readings?.find(({ error }) => error && isTemporary(error))?.error;
    retry.after(failure, continued ? loadMore : reload);
  }, [readings]);
  useEffect(() => () => retry.stop(), []);

  const loadMore = async (): Promise<void> => {
    if (!readings || continued?.loading) return;
    const pending = { of: first, readings, loading: true };
    setLater(pending);
    const longer = await Promise.all(
      readings.map((reading) => (hasNextPage(reading) ? readNextPage(reading) : reading)),
    );
    setLater((now) => (now === pending ? { of: first, readings: longer, loading: false } : now));
  };
  return {
    value: readings,
    error: first.error,
    isCurrent:
      dependencies.every((value, index) => first.dependencies?.[index] === value) &&
      Boolean(first.dependencies),
    hasMore: readings?.some(hasNextPage) ?? false,
    loadingMore: continued?.loading ?? false,
    loadMore: () => void loadMore(),
    reload,
  };
}
