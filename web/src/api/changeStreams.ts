// Runs in the shared worker: holds the `/changes` streams and forwards their events to every tab.
// A browser allows only six connections to a host, so nothing else in the dashboard keeps one open.
// A view fetches new entries when it is told of a change.

import { createParser } from "eventsource-parser";

import { NOT_IMPLEMENTED } from "./statuses";
import {
  type Change,
  type ChangeMessage,
  type ConnectionEvent,
  isConnectionEvent,
  type StreamId,
  type SubscriptionMessage,
} from "./workerMessages";

/** Streams beyond this number are polled, which leaves connections free for ordinary requests. */
const MAX_OPEN_STREAMS = 4;
const POLL_INTERVAL_MS = 10_000;
const SERVER_ERROR_DELAY_MS = 2000;
const RECONNECT_DELAY_MS = 500;
const CLIENT_ERROR_DELAY_MS = 10_000;
/** The service sends a keep-alive comment every 15 s, so a stream this quiet has been lost. */
const IDLE_TIMEOUT_MS = 40_000;

interface SharedStream {
  tabs: Set<MessagePort>;
  abort: AbortController;
  /** The latest connection event, which is replayed to a tab that subscribes later. */
  connection?: ConnectionEvent;
}

const streams = new Map<string, SharedStream>();
let openStreamCount = 0;

/** Handles one tab's subscriptions. A stream opens for its first tab and closes after its last. */
export function serveTab(tab: MessagePort): void {
  tab.onmessage = ({ data: message }: MessageEvent<SubscriptionMessage>) => {
    const key = `${message.base} ${message.token}`;
    const stream = streams.get(key) ?? { tabs: new Set(), abort: new AbortController() };
    if (message.follows) {
      stream.tabs.add(tab);
      if (stream.connection) send(tab, { ...message, change: stream.connection });
      if (!streams.has(key)) void keepConnected(message, stream);
      streams.set(key, stream);
      return;
    }
    const wasSubscribed = stream.tabs.delete(tab);
    if (wasSubscribed && stream.tabs.size === 0) {
      stream.abort.abort();
      streams.delete(key);
    }
  };
}

function send(tab: MessagePort, message: ChangeMessage): void {
  tab.postMessage(message);
}

async function keepConnected(id: StreamId, stream: SharedStream): Promise<void> {
  const broadcast = (change: Change): void => {
    if (isConnectionEvent(change)) stream.connection = change;
    stream.tabs.forEach((tab) => send(tab, { ...id, change }));
  };
  while (!stream.abort.signal.aborted) {
    // With no connection to spare, act as if the service offered no stream.
    let status = NOT_IMPLEMENTED;
    if (openStreamCount < MAX_OPEN_STREAMS) {
      openStreamCount++;
      status = await readStream(id, stream.abort.signal, broadcast).catch(() => 0);
      openStreamCount--;
    }
    // An `open` event makes listeners reload, so repeating it is how they poll.
    broadcast(status === NOT_IMPLEMENTED ? { event: "open" } : { event: "down", status });
    await new Promise((resolve) => setTimeout(resolve, retryDelay(status)));
  }
}

function retryDelay(status: number): number {
  if (status === 0) return RECONNECT_DELAY_MS;
  if (status >= 400 && status < 500) return CLIENT_ERROR_DELAY_MS;
  return status === NOT_IMPLEMENTED ? POLL_INTERVAL_MS : SERVER_ERROR_DELAY_MS;
}

/** Reads one connection to its end. Returns the status of an error response, or else 0. */
async function readStream(
  { base, token }: StreamId,
  abort: AbortSignal,
  onChange: (change: Change) => void,
): Promise<number> {
  const idle = new AbortController();
  const startIdleTimer = (): number => setTimeout(() => idle.abort(), IDLE_TIMEOUT_MS);
  let idleTimer = startIdleTimer();
  const response = await fetch(`${base}/changes`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.any([abort, idle.signal]),
  });
  if (!response.ok || !response.body) return response.status;
  onChange({ event: "open" });
  const parser = createParser({
    onEvent: ({ event, data }) => onChange({ event, data: JSON.parse(data) } as Change),
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  while (true) {
    const chunk = await reader.read();
    if (chunk.done) return 0;
    clearTimeout(idleTimer);
    idleTimer = startIdleTimer();
    parser.feed(chunk.value);
  }
}
