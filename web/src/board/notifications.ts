// Tells the user that a session needs attention, in the tab's title and on the desktop.

import { effect } from "@preact/signals";

import type { Summary } from "../api/types";
import { transcriptLink } from "../route";
import { storedSignal } from "../storage";
import { listStatus, sessionsNeedingAttention, sortedSessions } from "./sessions";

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
}

export function showAttentionCountInTitle(): void {
  effect(() => {
    const count = sessionsNeedingAttention.value.length;
    document.title = count > 0 ? `(${count}) loggia` : "loggia";
  });
}

/**
 * Identifies one request for attention. Browsers show one notification per tag, however many tabs
 * send it.
 */
function notificationTag({ href, state, reason }: Summary): string {
  return `${href} ${state} ${reason}`;
}

function showNotification(session: Summary, tag: string): void {
  const title = `${session.title ?? session.id} is ${session.state}`;
  const notification = new Notification(title, { body: session.reason, tag, icon: "/icon.svg" });
  notification.onclick = () => {
    window.focus();
    location.hash = transcriptLink(session);
  };
}

export function notifyWhenAttentionIsNeeded(): void {
  // This stays `undefined` until the first sessions have loaded, so that those which already
  // needed attention when the page opened cause no notification.
  let seenTags: Set<string> | undefined;
  effect(() => {
    const byTag = new Map(
      sessionsNeedingAttention.value.map((session) => [notificationTag(session), session]),
    );
    if (seenTags && canNotify && notificationsEnabled.peek()) {
      for (const [tag, session] of byTag) {
        if (!seenTags.has(tag)) showNotification(session, tag);
      }
    }
    const { loaded, indexing } = listStatus.value;
    const hasHadSessions = seenTags !== undefined || sortedSessions.value.length > 0;
    seenTags = loaded && !indexing && hasHadSessions ? new Set(byTag.keys()) : undefined;
  });
}
