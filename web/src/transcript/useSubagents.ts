// A hook that lists a transcript's subagents, the newest first, and keeps their states up to date.

import { useEffect, useState } from "preact/hooks";

import { subscribeToChanges } from "../api/changes";
import { changesBasePath } from "../api/sources";
import type { Summary } from "../api/types";
import { SessionList } from "../board/sessionList";
import type { LoadResult } from "../ui/useLoad";

export function useSubagents({ id, workspace }: Summary): LoadResult<Summary[]> {
  const [result, setResult] = useState<LoadResult<Summary[]>>({});
  useEffect(() => {
    const show = (): void => {
      const startOf = ({ started = "" }: Summary): number => Date.parse(started) || 0;
      const value = [...list.sessions.values()].sort((a, b) => startOf(b) - startOf(a));
      setResult({ value, error: list.error });
    };
    const list = new SessionList(workspace, show, id);
    const unsubscribe = subscribeToChanges(changesBasePath(workspace), list.handleChange);
    return () => {
      unsubscribe();
      list.close();
    };
  }, [id, workspace]);
  return result;
}
