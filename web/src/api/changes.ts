// A tab's side of the hub.

import { signal } from "@preact/signals";

import { token } from "./client";
import { type Change, type Delivery, type Interest, serve } from "./hub";
import { identify } from "./identity";
import workerUrl from "./worker?sharedworker&url";

export type { Change };

/** The service cannot be reached. */
export const reconnecting = signal(false);

interface Followed {
  interest: Interest;
  listeners: Set<(change: Change) => void>;
  standing?: Change;
}

const followed = new Set<Followed>();
const policy = window.trustedTypes?.createPolicy("worker", {
  createScriptURL: (url) => (url === workerUrl ? url : ""),
});
const port = connect();

function connect(): MessagePort {
  if (typeof SharedWorker === "function") {
    return new SharedWorker((policy?.createScriptURL(workerUrl) ?? workerUrl) as string).port;
  }
  const { port1, port2 } = new MessageChannel();
  serve(port2);
  return port1;
}

port.onmessage = ({ data: { base, change } }: MessageEvent<Delivery>) => {
  if (change.event === "open") reconnecting.value = false;
  if (change.event === "down" && change.status === 401) void identify();
  // A workspace's stream also closes when its node goes away, but is then refused with a status.
  if (change.event === "down") {
    reconnecting.value = change.status === 0 || (change.status >= 500 && base === "/api/v1");
  }
  for (const each of followed) {
    if (each.interest.base !== base) continue;
    if (change.event === "open" || change.event === "down") each.standing = change;
    each.listeners.forEach((listener) => listener(change));
  }
};

const tellAll = (follows: boolean): void =>
  followed.forEach(({ interest }) => port.postMessage({ ...interest, follows }));
addEventListener("pagehide", () => tellAll(false));
addEventListener("pageshow", ({ persisted }) => persisted && tellAll(true));

/** Gives what stops it. */
export function follow(base: string, listener: (change: Change) => void): () => void {
  const interest = { base, token: token.peek(), follows: true };
  const each = [...followed].find(
    (known) => known.interest.base === base && known.interest.token === interest.token,
  ) ?? { interest, listeners: new Set() };
  if (!followed.has(each)) port.postMessage(interest);
  followed.add(each);
  each.listeners.add(listener);
  if (each.standing) listener(each.standing);
  return () => {
    if (each.listeners.delete(listener) && each.listeners.size === 0) {
      followed.delete(each);
      port.postMessage({ ...interest, follows: false });
    }
  };
}
