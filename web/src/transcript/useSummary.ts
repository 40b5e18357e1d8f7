// A hook that loads a transcript's summary and keeps it up to date.

import { useEffect, useState } from "preact/hooks";

import { subscribeToChanges } from "../api/changes";
import { get, toApiError, transcriptPath } from "../api/client";
import { isTemporary, Retry } from "../api/retry";
import { changesBasePath } from "../api/sources";
import type { Summary } from "../api/types";
import type { Change } from "../api/workerMessages";
import type { LoadResult } from "../ui/useLoad";

/**
 * A transcript that does not exist yet gives an error at first, and its summary once it appears.
 */
export function useSummary(id: string, workspace: string | undefined): LoadResult<Summary> {
  const [result, setResult] = useState<LoadResult<Summary>>({});
  useEffect(() => {
    const href = transcriptPath(id, workspace);
    // Raising this number makes any request that is still running discard its answer.
    let latestRequest = 0;
    const retry = new Retry();
    const load = async (): Promise<void> => {
      const thisRequest = ++latestRequest;
      try {
        const value = await get<Summary>(href);
        if (thisRequest === latestRequest) setResult({ value });
        retry.after(undefined, load);
      } catch (thrown) {
        if (thisRequest !== latestRequest) return;
        const error = toApiError(thrown);
        // Keep showing the last summary through an outage, but not after a deletion or a denial.
        setResult(({ value }) => (isTemporary(error) ? { value, error } : { error }));
        retry.after(error, load);
      }
    };
    void load();
    const unsubscribe = subscribeToChanges(changesBasePath(workspace), (change) => {
      if (change.event === "summary" && change.data.href === href) {
        latestRequest++;
        setResult({ value: change.data });
      } else if (requiresReload(change, id, workspace)) {
        void load();
      }
    });
    return () => {
      latestRequest++;
      retry.stop();
      unsubscribe();
    };
  }, [id, workspace]);
  return result;
}

function requiresReload(change: Change, id: string, workspace: string | undefined): boolean {
  switch (change.event) {
    case "summary":
      return false;
    case "open":
      return true;
    case "down":
      // If the service refused the stream, a request for the summary brings back the reason.
      return change.status > 0;
    case "gone":
      return change.data.id === id;
    default:
      return change.data.workspace === workspace;
  }
}
