// A hook that holds a window of a transcript's entries, and polls when the summary changes.

import { useEffect, useMemo } from "preact/hooks";

import type { Summary } from "../api/types";
import { EntryWindow } from "./entryWindow";

export function useEntryWindow(summary: Summary, pageSize?: number): EntryWindow {
  const entryWindow = useMemo(
    () => new EntryWindow(`${summary.href}/lines`, pageSize),
    [summary.href],
  );
  useEffect(() => entryWindow.poll(), [entryWindow, summary]);
  useEffect(() => () => entryWindow.close(), [entryWindow]);
  return entryWindow;
}
