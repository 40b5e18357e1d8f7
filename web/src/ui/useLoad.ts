// A hook that loads data asynchronously, and tries again after a failure that may pass.

import { useEffect, useState } from "preact/hooks";

import { type ApiError, toApiError } from "../api/client";
import { Retry } from "../api/retry";

/** Neither field is set until the first load finishes. */
export interface LoadResult<T> {
  value?: T;
  error?: ApiError;
}

type Loaded<T> = LoadResult<T> & { dependencies?: unknown[] };

/**
 * Calls `load` again when `dependencies` change, and returns the previous result meanwhile. The
 * result's own `dependencies` are those that it was loaded for.
 */
export function useLoad<T>(load: () => Promise<T>, dependencies: unknown[]): Loaded<T> {
  const [result, setResult] = useState<Loaded<T>>({});
  useEffect(() => {
    let cancelled = false;
    const retry = new Retry();
    const finish = (outcome: LoadResult<T>): void => {
      if (!cancelled) setResult({ ...outcome, dependencies });
      retry.after(outcome.error, run);
    };
    const run = (): void => {
      load().then(
        (value) => finish({ value }),
        (error: unknown) => finish({ error: toApiError(error) }),
      );
    };
    run();
    return () => {
      cancelled = true;
      retry.stop();
    };
  }, dependencies);
  return result;
}
