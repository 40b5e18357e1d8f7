// What this browser remembers, shared by its tabs.

import { effect, type Signal, signal } from "@preact/signals";

/** The empty string is no value. */
export function stored(name: string): Signal<string> {
  const key = `loggia.${name}`;
  const value = signal(localStorage.getItem(key) ?? "");
  effect(() =>
    value.value ? localStorage.setItem(key, value.value) : localStorage.removeItem(key),
  );
  addEventListener("storage", () => (value.value = localStorage.getItem(key) ?? ""));
  return value;
}

export const theme = stored("theme");
effect(() => void (document.documentElement.style.colorScheme = theme.value));

export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  theme.value = theme.value ? "" : system === "dark" ? "light" : "dark";
}
