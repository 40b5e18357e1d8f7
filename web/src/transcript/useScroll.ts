// Keeps a log at its end or at the reader's place, and moves its window as the reader nears an edge.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Conversation } from "./conversation";

const AT_END = 24;
const LOAD_WITHIN = 900;

const below = (log: HTMLElement): number => log.scrollHeight - log.scrollTop - log.clientHeight;

/** The first rows in view, and where they are. More than one, since a result's row may join its call's. */
function anchors(log: HTMLElement | null): [Element, number][] {
  const top = log?.getBoundingClientRect().top ?? 0;
  const rows = [...(log?.querySelectorAll("[data-row]") ?? [])];
  const first = rows.findIndex((row) => row.getBoundingClientRect().bottom > top);
  return rows.slice(first, first + 8).map((row) => [row, row.getBoundingClientRect().top]);
}

/**
 * With `pinned`, it stays at the end of what is shown and loads nothing.
 * It goes to the row of each new `target` once.
 */
export function useScroll(
  conversation: Conversation,
  pinned: boolean,
  target: number | undefined,
): RefObject<HTMLDivElement | null> {
  const ref = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, upwards: true });
  const shown = useRef<number>(undefined);
  const following = (): boolean => pinned || conversation.pausedAt.peek() === undefined;

  /** Takes note of the reader's own scrolling. Returns whether the log must then settle. */
  const heed = (log: HTMLElement): boolean => {
    if (log.scrollTop === last.current.top || pinned) return false;
    last.current.upwards = log.scrollTop < last.current.top;
    if (!last.current.upwards || below(log) <= 1) return true;
    conversation.pause();
    return below(log) >= AT_END;
  };

  // Read while rendering, which is before the rows change, and may be before a scroll's event.
  const scrolled = ref.current && heed(ref.current);
  const before = following() ? [] : anchors(ref.current);

  const settle = (log: HTMLElement): void => {
    if (following()) log.scrollTop = log.scrollHeight;
    last.current.top = log.scrollTop;
    if (pinned || conversation.pages.peek().length === 0) return;
    const atEnd = conversation.end.peek() >= conversation.total.peek();
    if (atEnd && below(log) < AT_END && !following()) conversation.resume();
    const cannotScroll = log.scrollHeight <= log.clientHeight;
    const { upwards } = last.current;
    // A full window loses at one edge what it gains at the other, so it moves only the reader's way.
    const hasRoom = conversation.hasRoom();
    if (cannotScroll || ((hasRoom || upwards) && !following() && log.scrollTop < LOAD_WITHIN)) {
      if (conversation.start.peek() > 0) conversation.older();
    }
    if (!atEnd && (cannotScroll || hasRoom || !upwards) && below(log) < LOAD_WITHIN)
      conversation.newer();
  };

  useLayoutEffect(() => {
    const log = ref.current;
    if (!log) return;
    const [row, top] = before.find(([row]) => row.isConnected) ?? [];
    const moved = row && top !== undefined ? row.getBoundingClientRect().top - top : 0;
    if (moved) log.scrollTop += moved;
    if (following()) log.scrollTop = log.scrollHeight;
    const goal = shown.current === target ? null : log.querySelector(".target");
    if (shown.current !== target) shown.current = goal ? target : undefined;
    if (goal) conversation.pause();
    goal?.scrollIntoView({ block: "center" });
    last.current.top = log.scrollTop;
    if (scrolled || goal) settle(log);
  });

  useLayoutEffect(() => {
    const log = ref.current;
    if (!log?.firstElementChild) return;
    const stop = new AbortController();
    const onScroll = (): void => {
      if (heed(log)) settle(log);
    };
    // What the reader opens must not be pushed out of view by the next entry.
    const onClick = ({ target }: Event): void => {
      if (!pinned && (target as Element).closest("details:not([open]) > summary"))
        conversation.pause();
    };
    log.addEventListener("scroll", onScroll, { passive: true, signal: stop.signal });
    log.addEventListener("click", onClick, { signal: stop.signal });
    const sizes = new ResizeObserver(() => settle(log));
    [log, log.firstElementChild].forEach((element) => sizes.observe(element));
    return () => {
      stop.abort();
      sizes.disconnect();
    };
  }, [conversation, pinned]);

  return ref;
}
