// Adds up rows of token usage and their prices for the usage page's chart and table.

import type { Usage, UsageRow } from "../api/types";
import { projectKey, projectOf } from "../board/projects";
import { totalTokens } from "../format";
import { transcriptLink } from "../route";

/** This many of the largest groups get a colour each in the chart, and the rest share one more. */
export const COLOURED_GROUPS = 5;
export const KIND_LABELS: Record<keyof Usage, string> = {
  input: "Input",
  output: "Output",
  cacheRead: "Cache read",
  cacheWrite: "Cache write",
};

/** What is added up: one kind of token, all kinds, or their list price. */
export type Measure = keyof Usage | "all" | "price";
export type Grouping = "model" | "project" | "session" | "day";

/** The rows of one model, project, session or day. */
export interface UsageGroup {
  key: string;
  name: string;
  link?: string;
  rows: UsageRow[];
}

export function sum(counts: number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

function amountOf({ usage, listPriceUsd }: UsageRow, measure: Measure): number {
  if (measure === "price") return listPriceUsd ?? 0;
  return measure === "all" ? totalTokens(usage) : usage[measure];
}

export function sumRows(rows: UsageRow[], measure: Measure): number {
  return sum(rows.map((row) => amountOf(row, measure)));
}

/** Returns `undefined` if no row has a price, so that an unknown price never reads as free. */
export function priceOf(rows: UsageRow[]): { usd: number; partly: boolean } | undefined {
  const priced = rows.filter(({ listPriceUsd }) => listPriceUsd !== undefined);
  if (priced.length === 0) return undefined;
  return { usd: sumRows(priced, "price"), partly: priced.length < rows.length };
}

function groupOf(row: UsageRow, by: Grouping): Omit<UsageGroup, "rows"> {
  const { session, workspace, title } = row;
  if (by === "project") return { key: projectKey(row), name: projectOf(row) ?? "unknown" };
  if (by === "session" && session) {
    const link = transcriptLink({ id: session, workspace });
    return { key: link, name: title ?? session, link };
  }
  const name = row[by] ?? "unknown";
  return { key: name, name };
}

/** Days come the newest first, and any other groups the largest first. */
export function groupUsage(rows: UsageRow[], by: Grouping, measure: Measure): UsageGroup[] {
  const groups = new Map<string, UsageGroup & { size: number }>();
  for (const row of rows) {
    const identity = groupOf(row, by);
    const group = groups.get(identity.key) ?? { ...identity, rows: [], size: 0 };
    group.rows.push(row);
    group.size += amountOf(row, measure);
    groups.set(group.key, group);
  }
  if (by === "day") return [...groups.values()].sort((a, b) => (a.key < b.key ? 1 : -1));
  return [...groups.values()].sort((a, b) => b.size - a.size);
}

/** Returns a stacked bar for each day: the amount of each coloured group, then that of the rest. */
export function dailyStacks(groups: UsageRow[][], days: string[], measure: Measure): number[][] {
  const series = [...groups.slice(0, COLOURED_GROUPS), groups.slice(COLOURED_GROUPS).flat()];
  const seriesByDay = series.map((rows) => Map.groupBy(rows, ({ day }) => day));
  return days.map((day) => seriesByDay.map((byDay) => sumRows(byDay.get(day) ?? [], measure)));
}
