// Adds up rows of token usage for the usage page's chart and table.

import type { Usage, UsageRow } from "../api/types";
import { totalTokens } from "../format";

/** This many of the largest groups get a colour each in the chart, and the rest share one more. */
export const COLOURED_GROUPS = 5;

export type TokenKind = keyof Usage | "all";

/** The rows of one model or one project. */
export interface UsageGroup {
  name: string;
  rows: UsageRow[];
}

export function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

export function sumTokens(rows: UsageRow[], kind: TokenKind): number {
  return sum(rows.map(({ usage }) => (kind === "all" ? totalTokens(usage) : usage[kind])));
}

/** Groups rows by model or by project, the group with the most tokens of `kind` first. */
export function groupUsage(
  rows: UsageRow[],
  by: "model" | "project",
  kind: TokenKind,
): UsageGroup[] {
  const byName = Map.groupBy(rows, (row) => (by === "model" ? row.model : row.cwd) ?? "unknown");
  const groups = [...byName].map(([name, rows]) => ({ name, rows }));
  return groups.sort((a, b) => sumTokens(b.rows, kind) - sumTokens(a.rows, kind));
}

/**
 * Returns a stacked bar for each day: the tokens of each coloured group, then those of all the
 * rest.
 */
export function dailyStacks(groups: UsageGroup[], days: string[], kind: TokenKind): number[][] {
  const coloured = groups.slice(0, COLOURED_GROUPS).map(({ rows }) => rows);
  const rest = groups.slice(COLOURED_GROUPS).flatMap(({ rows }) => rows);
  const series = [...coloured, rest];
  return days.map((day) =>
    series.map((rows) => {
      const rowsOfDay = rows.filter((row) => row.day === day);
      return sumTokens(rowsOfDay, kind);
    }),
  );
}
