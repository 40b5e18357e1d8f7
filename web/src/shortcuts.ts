// Keyboard shortcuts for the whole app.
// Views handle no shortcuts themselves. They mark elements with `data-row`, `data-filter`,
// `data-start` or `data-latest`, and the shortcuts here act on those elements.

import { adjacentSession } from "./board/shownOrder";
import { helpIsOpen, searchScope } from "./dialogs";
import { navigate } from "./route";

export const SHORTCUTS: Record<string, { description: string; run: () => void }> = {
  j: { description: "Next row", run: () => moveFocus(1) },
  k: { description: "Previous row", run: () => moveFocus(-1) },
  "]": { description: "Next session in the list", run: () => openAdjacentSession(1) },
  "[": { description: "Previous session", run: () => openAdjacentSession(-1) },
  g: { description: "Go to the first entry", run: () => findElement("[data-start]")?.click() },
  G: { description: "Follow the latest entries", run: () => findElement("[data-latest]")?.click() },
  b: { description: "Board", run: () => (location.hash = "#/") },
  w: { description: "Wall", run: () => (location.hash = "#/wall") },
  "/": { description: "Filter", run: focusFilter },
  "?": { description: "These keys", run: () => (helpIsOpen.value = true) },
};

function findElement(selector: string): HTMLElement | null {
  return document.querySelector(selector);
}

function isInView(row: HTMLElement): boolean {
  const { top, bottom } = row.getBoundingClientRect();
  const viewport = (row.closest(".log") ?? document.body).getBoundingClientRect();
  return bottom > viewport.top && top < viewport.bottom;
}

/** Finds the row next to the focused one, or a visible row if none has the focus. */
function rowToFocus(step: 1 | -1): HTMLElement | undefined {
  const rows = [...document.querySelectorAll<HTMLElement>("main [data-row]")];
  const focusedIndex = rows.findIndex((row) => row.contains(document.activeElement));
  if (focusedIndex >= 0) return rows[focusedIndex + step];
  return step > 0 ? rows.find(isInView) : rows.findLast(isInView);
}

function moveFocus(step: 1 | -1): void {
  const row = rowToFocus(step);
  if (!row) return;
  const control = row.querySelector("summary") ?? row.querySelector("a") ?? row;
  control.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function openAdjacentSession(step: 1 | -1): void {
  const next = adjacentSession(location.hash.split("?")[0] ?? "", step);
  if (next) navigate(next);
}

/** Focuses this page's filter box, or goes to the board's if this page has none. */
function focusFilter(): void {
  const findFilter = (): HTMLElement | null => findElement("main [data-filter]");
  const filter = findFilter();
  if (filter) {
    filter.focus();
    return;
  }
  // The timeout lets the board render before its filter box is looked for.
  addEventListener("hashchange", () => setTimeout(() => findFilter()?.focus()), { once: true });
  location.hash = "#/";
}

export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const target = event.target as HTMLElement;
    if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      searchScope.value ??= "everything";
      return;
    }
    const isTyping = target.matches("input:not([type=range], [type=checkbox]), select");
    if (isTyping) {
      if (event.key !== "Escape" || target.closest("dialog")) return;
      // Escape leaves the box as it is, where a browser might empty it.
      event.preventDefault();
      target.blur();
      return;
    }
    // Some keyboard layouts type brackets with AltGr, which browsers report as Ctrl and Alt.
    const hasModifier = event.metaKey || (event.ctrlKey && !event.altKey);
    if (Object.hasOwn(SHORTCUTS, event.key) && !hasModifier && !findElement("dialog[open]")) {
      event.preventDefault();
      SHORTCUTS[event.key]?.run();
    }
  });
}
