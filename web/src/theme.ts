// The choice between the light and the dark theme.

import { effect } from "@preact/signals";

import { storedSignal } from "./storage";

/** `light`, `dark`, or the empty string to follow the system. */
const theme = storedSignal("theme");
effect(() => {
  document.documentElement.style.colorScheme = theme.value;
});

/** Switches between the system's theme and its opposite. */
export function toggleTheme(): void {
  if (theme.value) {
    theme.value = "";
    return;
  }
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  theme.value = systemIsDark ? "light" : "dark";
}
