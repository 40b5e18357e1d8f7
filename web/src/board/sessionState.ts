// What a session's state means to the dashboard, and how it orders the board.

import type { State, Summary } from "../api/types";

export const STATE_ORDER: State[] = ["waiting", "stuck", "working", "idle", "ended"];

export function needsAttention({ state }: Summary): boolean {
  return state === "waiting" || state === "stuck";
}

/** Whether the agent is in the middle of a turn, so that a tool call may still get its result. */
export function isBusy({ state }: Summary): boolean {
  return state !== "idle" && state !== "ended";
}

function toMilliseconds(timestamp: string | undefined): number {
  return Date.parse(timestamp ?? "") || 0;
}

/** Orders the sessions of one state, the lowest key first. */
function sortKey(session: Summary): number {
  // The session that has waited longest comes first.
  if (needsAttention(session)) return toMilliseconds(session.since);
  // Sorting by when the work began keeps rows from moving each time a session writes.
  if (session.state === "working") return -toMilliseconds(session.since);
  return -toMilliseconds(session.updated);
}

export function compareSessions(a: Summary, b: Summary): number {
  const byState = STATE_ORDER.indexOf(a.state) - STATE_ORDER.indexOf(b.state);
  if (byState !== 0) return byState;
  const byTime = sortKey(a) - sortKey(b);
  if (byTime !== 0) return byTime;
  return a.href < b.href ? -1 : 1;
}
