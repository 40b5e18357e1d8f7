// Says that an agent needs someone, to a person who is not looking at the board.

import { computed, effect } from "@preact/signals";

import { stored } from "../preferences";
import { transcriptLink } from "../route";
import { needsYou, ranked, standing } from "./sessions";

export const needy = computed(() => ranked.value.filter(needsYou));
export const notifying = stored("notify");
export const canNotify = typeof Notification === "function" && isSecureContext;

export async function switchNotifications(): Promise<void> {
  const wanted = !notifying.value && (await Notification.requestPermission()) === "granted";
  notifying.value = wanted ? "on" : "";
}

export function callForAttention(): void {
  effect(() => {
    document.title = needy.value.length ? `(${needy.value.length}) loggia` : "loggia";
  });

  let known: Set<string> | undefined;
  effect(() => {
    const now = new Map(
      needy.value.map((each) => [`${each.href} ${each.state} ${each.reason}`, each]),
    );
    for (const [tag, session] of now) {
      if (!known || known.has(tag) || !notifying.peek() || !canNotify) continue;
      // With one tag, several tabs show one notification.
      const title = `${session.title ?? session.id} is ${session.state}`;
      new Notification(title, { body: session.reason, tag, icon: "/icon.svg" }).onclick = () => {
        focus();
        location.hash = transcriptLink(session);
      };
    }
    const { listed, indexing } = standing.value;
    known = listed && !indexing && (known || ranked.value.length) ? new Set(now.keys()) : undefined;
  });
}
