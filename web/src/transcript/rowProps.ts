import type { Entry } from "../api/types";

/** Where entries are from. */
export interface Place {
  workspace?: string;
  cwd?: string;
  isOneTranscript: boolean;
  /** How many subagents there are. A call may learn of its own after it is shown. */
  subagents: number;
}

export interface RowProps {
  entry: Entry;
  result?: Entry;
  place: Place;
  running: boolean;
  abandoned: boolean;
  isTarget: boolean;
}
