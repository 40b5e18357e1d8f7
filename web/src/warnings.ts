// Warnings that concern no one page. They are stored, and stay until they are dealt with.

import { computed } from "@preact/signals";

import { storedSignal } from "./storage";

const stored = storedSignal("warnings");

/** The text of each warning, by its subject. */
export const warnings = computed((): Record<string, string> => JSON.parse(stored.value || "{}"));

/** An empty text removes the warning. */
export function setWarning(subject: string, text: string): void {
  stored.value = JSON.stringify({ ...warnings.peek(), [subject]: text || undefined });
}
