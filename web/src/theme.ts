// The choice between the light and the dark theme.

import { effect } from "@preact/signals";

import { storedSignal } from "./storage";

/** `light`, `dark`, or the empty string to follow the system. */
const theme = storedSignal("theme");
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

/** Switches to the other theme. If that is the system's, the page follows the system again. */
export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (theme.value || system) === "dark" ? "light" : "dark";
  theme.value = next === system ? "" : next;
}
