// Remembers where the user was on each page, and takes them there again when they go back.
// It handles every click on a link within the app, to learn which one was followed. A log marks its
// rows with `data-n`, and shows a `data-latest` button while it is not following its end.

import { useLayoutEffect, useState } from "preact/hooks";

import { navigate, route } from "./route";

/** A page may have to load before its place exists. This is how long that is waited for. */
const RESTORE_FOR_MS = 5000;

/** `top` is the distance from the top of the window, at which the element is shown again. */
export interface Place {
  /** The link that the user followed away from the page. */
  link?: { href: string; top: number };
  /** The position in a log that the user was reading, unless they were following its end. */
  entry?: { n: number; top: number };
  scrollTop: number;
}

export function rememberedPlace(): Place | undefined {
  return route.value.memory.get("place") as Place | undefined;
}

/** Like `useState`, but the value comes back when the user returns to the page. */
export function useRemembered<T>(name: string, initial: T): [T, (value: T) => void] {
  const { memory } = route.value;
  const [, render] = useState({});
  const set = (value: T): void => {
    memory.set(name, value);
    render({});
  };
  return [memory.has(name) ? (memory.get(name) as T) : initial, set];
}

const topOf = (element: Element): number => element.getBoundingClientRect().top;

function entryInView(followed: Element | undefined): HTMLElement | undefined {
  const log = document.querySelector(".transcript .log");
  const clickedRow = followed?.closest<HTMLElement>(".transcript [data-n]");
  if (clickedRow || !log || !document.querySelector("[data-latest]"))
    return clickedRow ?? undefined;
  const rows = [...log.querySelectorAll<HTMLElement>("[data-n]")];
  return rows.find((row) => row.getBoundingClientRect().bottom > topOf(log));
}

function currentPlace(main: HTMLElement, followed: HTMLAnchorElement | undefined): Place {
  const row = entryInView(followed);
  return {
    link: followed && { href: followed.hash, top: topOf(followed) },
    entry: row && { n: Number(row.dataset.n), top: topOf(row) },
    scrollTop: main.scrollTop,
  };
}

/** Returns whether the page has loaded far enough. A transcript's log restores its own scroll. */
function restore(main: HTMLElement, { link, scrollTop }: Place): boolean {
  const followed = link && main.querySelector<HTMLElement>(`a[href="${CSS.escape(link.href)}"]`);
  if (!followed) {
    main.scrollTop = scrollTop;
    return !link && main.scrollTop >= scrollTop - 1;
  }
  followed.focus({ preventScroll: true });
  // The link, and not the offset, is the place, since the rows above it may have changed.
  main.scrollTop += topOf(followed) - link.top;
  return true;
}

export function trackPlaces(): void {
  let followed: HTMLAnchorElement | undefined;
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest<HTMLAnchorElement>("a[href^='#/']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    followed = link.closest("main") && link.hash !== location.hash ? link : undefined;
    navigate(link.hash);
  });
  // This event comes before the route changes, while the old page is still shown.
  addEventListener("popstate", () => {
    const main = document.querySelector("main");
    if (main) route.peek().memory.set("place", currentPlace(main, followed));
    followed = undefined;
  });
}

/** Starts a new page at its top, and one that the user returns to where they left it. */
export function useRestoredPlace(): void {
  useLayoutEffect(() => {
    const main = document.querySelector("main");
    const place = rememberedPlace() ?? { scrollTop: 0 };
    if (!main || restore(main, place)) return;
    const observer = new MutationObserver(() => restore(main, place) && waiting.abort());
    const waiting = new AbortController();
    const signal = AbortSignal.any([waiting.signal, AbortSignal.timeout(RESTORE_FOR_MS)]);
    observer.observe(main, { childList: true, subtree: true });
    signal.addEventListener("abort", () => observer.disconnect());
    for (const input of ["wheel", "pointerdown", "keydown"]) {
      addEventListener(input, () => waiting.abort(), { signal, passive: true });
    }
    return () => waiting.abort();
  }, [route.value.memory]);
}
