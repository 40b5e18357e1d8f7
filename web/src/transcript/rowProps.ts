// The props shared by the components that render one row of a log.

import type { Entry } from "../api/types";
import type { EntryOrigin } from "./origin";

export interface RowProps {
  entry: Entry;
  /** The tool's result, if `entry` is a tool call that has one. */
  result?: Entry;
  origin: EntryOrigin;
  /** Whether this is a tool call that is still waiting for its result. */
  running: boolean;
  /** Whether the user later rewound the session to before this entry. */
  abandoned: boolean;
  /** Whether the URL links to this row. */
  isTarget: boolean;
}
