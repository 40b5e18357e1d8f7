// The props shared by the components that render one row of a log.

import type { Entry } from "../api/types";
import type { EntryOrigin } from "./origin";
import type { Target } from "./target";

export interface RowProps {
  entry: Entry;
  /** The entry's position in the transcript or feed. */
  position: number;
  /** The tool's result, if `entry` is a tool call that has one. */
  result?: Entry;
  origin: EntryOrigin;
  /** Whether this is a tool call that is still waiting for its result. */
  running: boolean;
  /** Whether the user later rewound the session to before this entry. */
  abandoned: boolean;
  /** This is set on the row that the page goes to. */
  target?: Target;
}

/** Whether the row is outlined and opened. One that the user only returns to stays as it was. */
export function isPointedOut({ target }: RowProps): boolean {
  return target !== undefined && target.top === undefined;
}
