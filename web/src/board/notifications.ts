// Tells the user that a session needs attention, in the tab's title and on the desktop.

import { effect } from "@preact/signals";

import { reconnecting } from "../api/changes";
import { trustedWorkerUrl } from "../api/trustedUrls";
import type { Summary } from "../api/types";
import { transcriptLink } from "../route";
import { storedSignal } from "../storage";
import { setWarning } from "../warnings";
import workerUrl from "./notificationWorker?worker&url";
import { listStatus, sessionsNeedingAttention } from "./sessions";

const REFUSAL =
  "The browser does not allow notifications from this page. Allow them in its settings for this " +
  "site, and press the bell again.";

/** `on`, or the empty string for off. */
export const notificationsEnabled = storedSignal("notify");
export const canNotify = typeof Notification === "function" && isSecureContext;

export async function toggleNotifications(): Promise<void> {
  if (notificationsEnabled.value) {
    notificationsEnabled.value = "";
    return;
  }
  const permission = await Notification.requestPermission();
  notificationsEnabled.value = permission === "granted" ? "on" : "";
  setWarning("notifications", permission === "granted" ? "" : REFUSAL);
}

export function showAttentionCountInTitle(): void {
  effect(() => {
    const count = sessionsNeedingAttention.value.length;
    if (reconnecting.value) document.title = "(?) loggia";
    else document.title = count > 0 ? `(${count}) loggia` : "loggia";
  });
}

/**
 * Identifies one request for attention. Browsers show one notification per tag, however many tabs
 * send it.
 */
function notificationTag({ href, state, reason }: Summary): string {
  return `${href} ${state} ${reason}`;
}

async function showNotification(session: Summary, tag: string): Promise<void> {
  const title = `${session.title ?? session.id} is ${session.state}`;
  const link = transcriptLink(session);
  const options = { body: session.reason, tag, icon: "/icon-192.png", data: link };
  try {
    new Notification(title, options).onclick = () => {
      window.focus();
      location.hash = link;
    };
  } catch {
    // A phone's browser shows notifications only through a service worker.
    await navigator.serviceWorker.register(trustedWorkerUrl(workerUrl));
    await (await navigator.serviceWorker.ready).showNotification(title, options);
  }
}

function reportRefusal(): void {
  notificationsEnabled.value = "";
  setWarning("notifications", REFUSAL);
}

export function notifyWhenAttentionIsNeeded(): void {
  // This stays `undefined` until the lists have loaded, so that the sessions which already needed
  // attention when the page opened cause no notification.
  let seenTags: Set<string> | undefined;
  effect(() => {
    const byTag = new Map(
      sessionsNeedingAttention.value.map((session) => [notificationTag(session), session]),
    );
    if (seenTags && canNotify && notificationsEnabled.peek()) {
      for (const [tag, session] of byTag) {
        if (seenTags.has(tag)) continue;
        if (Notification.permission === "denied") reportRefusal();
        else showNotification(session, tag).catch(reportRefusal);
      }
    }
    seenTags = listStatus.value.settled ? new Set(byTag.keys()) : undefined;
  });
}
