import type { Entry, Page } from "../api/types";

/** An entry, or a call with its result. */
export interface Row {
  position: number;
  entry: Entry;
  result?: Entry;
  /** A call that has no result yet, in the latest turn. */
  pending?: boolean;
}

export function rowsOf(pages: Page[], until: number): Row[] {
  const rows: Row[] = [];
  const open = new Map<string, Row>();
  for (const { start, lines } of pages) {
    lines.slice(0, Math.max(0, until - start)).forEach((entry, index) => {
      const id = entry.tool && `${entry.session} ${entry.tool.id}`;
      const call = id && entry.type === "tool_result" && open.get(id);
      if (call) {
        Object.assign(call, { result: entry, pending: false });
        return open.delete(id);
      }
      if (entry.kind === "interrupt") open.forEach((row) => (row.pending = false));
      const row = { position: start + index, entry, pending: entry.type === "tool_call" };
      if (id && row.pending) open.set(id, row);
      rows.push(row);
    });
  }
  return rows;
}
