// Lets this tab's views subscribe to the service's changes, which arrive through the shared worker.

import { signal } from "@preact/signals";

import { serveTab } from "./changeStreams";
import { token } from "./client";
import { refreshIdentity } from "./identity";
import { trustedWorkerUrl } from "./trustedUrls";
import workerUrl from "./worker?sharedworker&url";
import {
  type Change,
  type ChangeMessage,
  type ConnectionEvent,
  isConnectionEvent,
  type StreamId,
  type SubscriptionMessage,
} from "./workerMessages";

/** True while the service cannot be reached. */
export const reconnecting = signal(false);

type Listener = (change: Change) => void;

/** This tab's subscription to one stream, shared by all the views that listen to it. */
interface Subscription extends StreamId {
  listeners: Set<Listener>;
  /** The latest connection event, which is replayed to a listener that is added later. */
  connection?: ConnectionEvent;
}

const subscriptions = new Set<Subscription>();
const worker = connectToWorker();

function connectToWorker(): MessagePort {
  if (typeof SharedWorker === "function") {
    return new SharedWorker(trustedWorkerUrl(workerUrl)).port;
  }
  // This browser has no shared workers, so run the worker's code in this tab.
  const { port1, port2 } = new MessageChannel();
  serveTab(port2);
  return port1;
}

function sendToWorker({ base, token }: StreamId, action: "subscribe" | "unsubscribe"): void {
  const message: SubscriptionMessage = { base, token, follows: action === "subscribe" };
  worker.postMessage(message);
}

function handleConnectionEvent(base: string, change: ConnectionEvent): void {
  if (change.event === "open") {
    reconnecting.value = false;
    return;
  }
  if (change.status === 401) void refreshIdentity();
  // A server error on a workspace's stream means that its node is down, not the service itself.
  const serviceFailed = change.status >= 500 && base === "/api/v1";
  reconnecting.value = change.status === 0 || serviceFailed;
}

worker.onmessage = ({ data: message }: MessageEvent<ChangeMessage>) => {
  const { base, change } = message;
  for (const subscription of [...subscriptions]) {
    // An event of a stream that an earlier token opened may still be on its way.
    const hasOtherToken = message.token !== undefined && message.token !== subscription.token;
    if (subscription.base !== base || hasOtherToken) continue;
    if (isConnectionEvent(change)) {
      handleConnectionEvent(base, change);
      subscription.connection = change;
    }
    subscription.listeners.forEach((listener) => listener(change));
  }
};

// A worker is not told when a tab closes, so a tab unsubscribes as it leaves. It subscribes again
// if the browser restores it from the back/forward cache.
addEventListener("pagehide", () => {
  for (const subscription of subscriptions) sendToWorker(subscription, "unsubscribe");
});
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const subscription of subscriptions) sendToWorker(subscription, "subscribe");
});

function findOrCreateSubscription(id: StreamId): Subscription {
  for (const existing of subscriptions) {
    if (existing.base === id.base && existing.token === id.token) return existing;
  }
  const subscription: Subscription = { ...id, listeners: new Set() };
  subscriptions.add(subscription);
  sendToWorker(subscription, "subscribe");
  return subscription;
}

/**
 * Calls `listener` for each event of the stream under `base`. Returns a function that unsubscribes.
 */
export function subscribeToChanges(base: string, listener: Listener): () => void {
  const subscription = findOrCreateSubscription({ base, token: token.peek() });
  subscription.listeners.add(listener);
  if (subscription.connection) listener(subscription.connection);
  return () => {
    const wasListening = subscription.listeners.delete(listener);
    if (wasListening && subscription.listeners.size === 0) {
      subscriptions.delete(subscription);
      sendToWorker(subscription, "unsubscribe");
    }
  };
}
