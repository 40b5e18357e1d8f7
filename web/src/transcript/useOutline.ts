// A hook that loads a transcript's outline, and loads it again as the transcript grows.

import { useEffect, useRef, useState } from "preact/hooks";

import { get, toApiError } from "../api/client";
import { isTemporary } from "../api/retry";
import type { Outline, Summary } from "../api/types";
import type { LoadResult } from "../ui/useLoad";

/** This long passes between one answer and the next request, however fast the session writes. */
const REFRESH_INTERVAL_MS = 2000;

/** After a failure, the result has both the error and the last outline that did load. */
export function useOutline({ href, total, bytes }: Summary): LoadResult<Outline> {
  const [result, setResult] = useState<LoadResult<Outline>>({});
  const size = useRef("");
  size.current = `${total} ${bytes}`;
  useEffect(() => {
    let cancelled = false;
    let timer = 0;
    let loadedSize: string | undefined;
    const load = async (): Promise<void> => {
      loadedSize = size.current;
      try {
        const value = await get<Outline>(`${href}/outline`);
        if (!cancelled) setResult({ value });
      } catch (thrown) {
        const error = toApiError(thrown);
        if (isTemporary(error)) loadedSize = undefined;
        if (!cancelled) setResult(({ value }) => ({ value, error }));
      }
    };
    const refresh = async (isFirst = false): Promise<void> => {
      if (isFirst || (loadedSize !== size.current && !document.hidden)) await load();
      if (!cancelled) timer = setTimeout(() => refresh(), REFRESH_INTERVAL_MS);
    };
    void refresh(true);
    return () => {
      cancelled = true;
      clearTimeout(timer);
    };
  }, [href]);
  return result;
}
