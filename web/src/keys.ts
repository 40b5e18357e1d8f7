// Keys act on the elements that views mark, so no view handles them itself.

import { signal } from "@preact/signals";

import { ranked } from "./board/sessions";
import { transcriptLink } from "./route";

export const helpIsOpen = signal(false);

export const paletteIsOpen = signal(false);

export const KEYS: Record<string, { does: string; act: () => void }> = {
  j: { does: "Next row", act: () => moveFocus(1) },
  k: { does: "Previous row", act: () => moveFocus(-1) },
  "]": { does: "Next session, in the board's order", act: () => moveSession(1) },
  "[": { does: "Previous session", act: () => moveSession(-1) },
  G: { does: "Follow the latest entries", act: () => element("[data-latest]")?.click() },
  b: { does: "Board", act: () => (location.hash = "#/") },
  w: { does: "Wall", act: () => (location.hash = "#/wall") },
  "/": { does: "Filter", act: focusFilter },
  "?": { does: "These keys", act: () => (helpIsOpen.value = true) },
};

const element = (selector: string): HTMLElement | null => document.querySelector(selector);

function moveFocus(step: 1 | -1): void {
  const rows = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const inView = (row: HTMLElement): boolean => {
    const { top, bottom } = row.getBoundingClientRect();
    const frame = (row.closest(".log") ?? document.body).getBoundingClientRect();
    return bottom > frame.top && top < frame.bottom;
  };
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const next = at >= 0 ? rows[at + step] : step > 0 ? rows.find(inView) : rows.findLast(inView);
  const control = next?.querySelector("summary") ?? next?.querySelector("a") ?? next;
  control?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function moveSession(step: 1 | -1): void {
  const links = ranked.value.map((session) => transcriptLink(session));
  const at = links.indexOf(location.hash.split("?")[0] ?? "");
  const next = at < 0 ? links[0] : links[at + step];
  if (next) location.hash = next;
}

function focusFilter(): void {
  const focus = (): void => element("main [data-filter]")?.focus();
  if (element("main [data-filter]")) return focus();
  addEventListener("hashchange", () => setTimeout(focus), { once: true });
  location.hash = "#/";
}

export function listenForKeys(): void {
  addEventListener("keydown", (event) => {
    const target = event.target as HTMLElement;
    if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      return void (paletteIsOpen.value = true);
    }
    if (target.matches("input:not([type=range]), select")) {
      if (event.key === "Escape") target.blur();
      return;
    }
    // Some layouts type brackets with AltGr, which also reports Ctrl.
    const isChord = event.metaKey || (event.ctrlKey && !event.altKey);
    if (Object.hasOwn(KEYS, event.key) && !isChord && !element("dialog[open]")) {
      event.preventDefault();
      KEYS[event.key]?.act();
    }
  });
}
