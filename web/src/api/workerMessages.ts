// The messages that tabs exchange with the shared worker that holds the `/changes` streams.
// A worker from before an upgrade lives until its last tab closes, so keep the field names stable.

import type { Summary } from "./types";

/**
 * An event that the service sent. OpenAPI describes the stream only as text, so these are not
 * generated.
 */
type ServiceEvent =
  | { event: "summary"; data: Summary }
  | { event: "gone"; data: { id: string; workspace?: string } }
  | { event: "unreachable" | "refresh"; data: { workspace: string } };

/** The state of a stream's connection, which the worker itself reports. */
export type ConnectionEvent =
  /**
   * Changes may have been missed, so listeners should reload. When polling, this repeats on a
   * timer.
   */
  | { event: "open" }
  /** `status` is the HTTP status of the error response, or 0 if the connection failed or ended. */
  | { event: "down"; status: number };

export type Change = ServiceEvent | ConnectionEvent;

export function isConnectionEvent(change: Change): change is ConnectionEvent {
  return change.event === "open" || change.event === "down";
}

/** Identifies one stream: the prefix of its route, and the token to open it with. */
export interface StreamId {
  base: string;
  token: string;
}

/** A tab sends this to subscribe to a stream, or with `follows: false` to unsubscribe. */
export interface SubscriptionMessage extends StreamId {
  follows: boolean;
}

/** The worker sends this to every tab that subscribes to the stream. */
export interface ChangeMessage {
  base: string;
  /** A worker from release 0.1.0 leaves this out. */
  token?: string;
  change: Change;
}
