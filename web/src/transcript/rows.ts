// Groups entries into the rows of a log, joining each tool result to its call.

import type { Entry, Page } from "../api/types";

export interface Row {
  /** Identifies the row, even when earlier entries are taken out of a feed. */
  key: string;
  /** The entry's position in the transcript or feed. */
  position: number;
  entry: Entry;
  result?: Entry;
  /** Whether this is a tool call that has no result yet and has not been interrupted. */
  pending: boolean;
}

/** Returns the rows for the entries before position `until`. */
export function buildRows(pages: Page[], until: number): Row[] {
  const rows: Row[] = [];
  const callsWithoutResult = new Map<string, Row>();
  for (const { start, lines } of pages) {
    for (const [index, entry] of lines.entries()) {
      const position = start + index;
      if (position >= until) break;
      // A feed mixes sessions, and a call's id is unique only within its own.
      const callKey = entry.tool && `${entry.session} ${entry.tool.id}`;
      if (callKey && entry.type === "tool_result") {
        const call = callsWithoutResult.get(callKey);
        if (call) {
          call.result = entry;
          call.pending = false;
          callsWithoutResult.delete(callKey);
          continue;
        }
      }
      if (entry.kind === "interrupt") {
        for (const call of callsWithoutResult.values()) call.pending = false;
      }
      // An entry from another program may have no session and no number.
      const key = entry.session ? `${entry.session} ${entry.n}` : `${position}`;
      const row = { key, position, entry, pending: entry.type === "tool_call" };
      if (callKey && row.pending) callsWithoutResult.set(callKey, row);
      rows.push(row);
    }
  }
  return rows;
}
