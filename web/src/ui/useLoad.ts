// A hook that loads data asynchronously, and optionally polls for it.

import { useEffect, useState } from "preact/hooks";

import { type ApiError, toApiError } from "../api/client";

/** Neither field is set until the first load finishes. */
export interface LoadResult<T> {
  value?: T;
  error?: ApiError;
}

/** Calls `load` again when `dependencies` change, and returns the previous result meanwhile. */
export function useLoad<T>(
  load: () => Promise<T>,
  dependencies: unknown[],
  pollIntervalMs?: number,
): LoadResult<T> {
  const [result, setResult] = useState<LoadResult<T>>({});
  useEffect(() => {
    let cancelled = false;
    const finish = (outcome: LoadResult<T>): void => {
      if (!cancelled) setResult(outcome);
    };
    const run = (): void => {
      load().then(
        (value) => finish({ value }),
        (error: unknown) => finish({ error: toApiError(error) }),
      );
    };
    const runIfVisible = (): void => {
      if (!document.hidden) run();
    };
    run();
    const timer = pollIntervalMs ? setInterval(runIfVisible, pollIntervalMs) : undefined;
    return () => {
      cancelled = true;
      clearInterval(timer);
    };
  }, dependencies);
  return result;
}
