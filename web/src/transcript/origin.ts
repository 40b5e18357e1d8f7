// Describes where a log's entries come from, so that rows can build links and shorten paths.

import { useMemo } from "preact/hooks";

import type { Summary } from "../api/types";
import { countSubagents } from "../format";

export interface EntryOrigin {
  workspace?: string;
  cwd?: string;
  /** This is false for a workspace's feed, which mixes the entries of many transcripts. */
  isOneTranscript: boolean;
  /** When this changes, tool calls check again whether they started a subagent. */
  subagentCount: number;
  /** The subagents that have a transcript, unless they are too many to list. */
  subagents?: string[];
}

/**
 * Returns the same object until a field changes, so that rows are not rendered again for nothing.
 */
export function useOrigin(summary: Summary): EntryOrigin {
  const { workspace, cwd } = summary;
  const subagentCount = countSubagents(summary);
  const subagents = summary.subagentCount === undefined ? summary.subagents : undefined;
  return useMemo(
    () => ({ workspace, cwd, isOneTranscript: true, subagentCount, subagents }),
    [workspace, cwd, subagentCount],
  );
}
