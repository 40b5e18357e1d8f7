import { signal } from "@preact/signals";

import type { Usage } from "./api/types";

/** Ticks each second. */
export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 86_400) return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86_400)}d`;
}

export function preciseDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, milliseconds)}ms`;
  return milliseconds < 60_000 ? `${(milliseconds / 1000).toFixed(1)}s` : duration(milliseconds);
}

// `Intl` takes tens of milliseconds to start, so a transcript opens without it.

export function compact(count: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return Number((count / 1000 ** power).toFixed(1)) + (["", "K", "M", "B"][power] ?? "");
}

export const clock = (time: string): string => new Date(time).toTimeString().slice(0, 8);
export const dateAndTime = (time: string): string =>
  `${new Date(time).toDateString().slice(4)} ${clock(time)}`;

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${count === 1 ? one : many}`;
}

export function size(bytes: number): string {
  const [divisor, unit] = bytes < 1e6 ? [1e3, "kB"] : [1e6, "MB"];
  return `${(bytes / divisor).toFixed(1)} ${unit}`;
}

export function tokens(usage: Usage): number {
  return usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

export function tokensByKind({ input, output, cacheRead, cacheWrite }: Usage): string {
  return `${compact(input)} in, ${compact(output)} out, ${compact(cacheRead)} read from the cache, ${compact(cacheWrite)} written to it`;
}

export function lastName(path: string | undefined): string {
  return path?.split(/[/\\]/).findLast(Boolean) ?? "";
}

/** `github:octo/shop#35` as `shop#35`. */
export function shortRef(name: string): string {
  return name.startsWith("github:") ? lastName(name) : name.slice(name.indexOf(":") + 1);
}
