// Signals that are saved in `localStorage`, and so are shared by all of this browser's tabs.

import { effect, type Signal, signal } from "@preact/signals";

/**
 * The signal holds the empty string when nothing is saved, and setting it to that removes the key.
 */
export function storedSignal(name: string): Signal<string> {
  const key = `loggia.${name}`;
  const stored = signal(localStorage.getItem(key) ?? "");
  effect(() => {
    if (stored.value) localStorage.setItem(key, stored.value);
    else localStorage.removeItem(key);
  });
  addEventListener("storage", () => (stored.value = localStorage.getItem(key) ?? ""));
  return stored;
}
