// Formats times, numbers and names for display.
// It avoids `Intl`, which takes tens of milliseconds to start and would delay opening a transcript.

import type { Summary, Usage } from "./api/types";
import { basename } from "./paths";

/** Returns, for example, `45s`, `12m`, `3h 5m` or `2d`. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m`;
  if (hours < 24) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d`;
}

/** Like `formatDuration`, but more exact below a minute: `250ms` or `1.5s`. */
export function formatPreciseDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, milliseconds)}ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)}s`;
  return formatDuration(milliseconds);
}

/** Returns, for example, `1,200`. */
export function formatExact(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** Shortens a large number: 12,345 becomes `12.3K`. */
export function formatCompact(count: number): string {
  // The factor moves a count that would round up to 1000 on to the next suffix.
  const powerOf1000 = Math.min(3, Math.floor(Math.log10(Math.max(1, count / 0.99995)) / 3));
  const suffix = ["", "K", "M", "B"][powerOf1000] ?? "";
  const rounded = Number((count / 1000 ** powerOf1000).toFixed(1));
  return `${rounded}${suffix}`;
}

/** Returns the local time of day, such as `14:05:09`. */
export function formatTime(timestamp: string): string {
  return new Date(timestamp).toTimeString().slice(0, "HH:MM:SS".length);
}

/** Returns the local date and time, such as `Mar 04 2026 14:05:09`. */
export function formatDateTime(timestamp: string): string {
  const dateWithoutWeekday = new Date(timestamp).toDateString().slice("Mon ".length);
  return `${dateWithoutWeekday} ${formatTime(timestamp)}`;
}

/** Returns a count with its noun, such as `1 line` or `1,200 lines`. */
export function pluralize(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatExact(count)} ${count === 1 ? singular : plural}`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${(bytes / 1e3).toFixed(1)} kB`;
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Returns, for example, `$1,204.50`. An amount too small to show is not rounded to nothing. */
export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.005) return "<$0.01";
  return `$${usd.toFixed(2).replace(/\B(?=(\d{3})+\.)/g, ",")}`;
}

export function totalTokens(usage: Usage): number {
  return usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

/** A summary gives `subagentCount` when it has too many subagents to list them all. */
export function countSubagents({ subagentCount, subagents }: Summary): number {
  return subagentCount ?? subagents.length;
}

export function formatTokensByKind({ input, output, cacheRead, cacheWrite }: Usage): string {
  return [
    `${formatExact(input)} in`,
    `${formatExact(output)} out`,
    `${formatExact(cacheRead)} read from the cache`,
    `${formatExact(cacheWrite)} written to it`,
  ].join(", ");
}

/** Shortens a work item's name: `github:octo/shop#35` becomes `shop#35`. */
export function shortRef(name: string): string {
  return name.startsWith("github:") ? basename(name) : name.slice(name.indexOf(":") + 1);
}
