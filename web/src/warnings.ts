// Warnings that concern no one page, and stay under the top bar until they are dealt with.

import { signal } from "@preact/signals";

/** The text of each warning, by its subject. */
export const warnings = signal<Record<string, string>>({});

/** An empty text removes the warning. */
export function setWarning(subject: string, text: string): void {
  warnings.value = { ...warnings.peek(), [subject]: text };
}
