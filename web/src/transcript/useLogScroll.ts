// Scrolls a log: follows the end or holds the user's place, and loads entries near either edge.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { EntryWindow } from "./entryWindow";
import type { Target } from "./target";

/** Within this distance of the bottom, the user counts as being at the end. */
const AT_BOTTOM_PX = 24;
/** Within this distance of an edge, the next page is loaded. */
const PREFETCH_PX = 900;
/** Several rows are noted, because a result's row disappears when its call is loaded above it. */
const ANCHOR_COUNT = 8;

/** A visible row and where it was on screen before a render. */
interface Anchor {
  row: Element;
  top: number;
}

function distanceToBottom(log: HTMLElement): number {
  return log.scrollHeight - log.scrollTop - log.clientHeight;
}

function measureAnchors(log: HTMLElement): Anchor[] {
  const logTop = log.getBoundingClientRect().top;
  const rows = [...log.querySelectorAll("[data-row]")];
  const firstVisible = rows.findIndex((row) => row.getBoundingClientRect().bottom > logTop);
  return rows
    .slice(firstVisible, firstVisible + ANCHOR_COUNT)
    .map((row) => ({ row, top: row.getBoundingClientRect().top }));
}

/** Scrolls so that the first anchor that survived the render is back where it was on screen. */
function restoreAnchor(log: HTMLElement, anchors: Anchor[]): void {
  const anchor = anchors.find(({ row }) => row.isConnected);
  if (!anchor) return;
  const shift = anchor.row.getBoundingClientRect().top - anchor.top;
  if (shift !== 0) log.scrollTop += shift;
}

interface Options {
  /** A replay always stays at the bottom, and loads its own entries. */
  isReplay: boolean;
  /** The log scrolls to each new target once. */
  target: Target | undefined;
}

/** Returns the ref to put on the scrolling element. */
export function useLogScroll(
  entryWindow: EntryWindow,
  { isReplay, target }: Options,
): RefObject<HTMLDivElement | null> {
  const logRef = useRef<HTMLDivElement>(null);
  // The last scroll position that this hook set or saw. Any other position is the user's doing.
  const lastScroll = useRef({ top: 0, upwards: true });
  const reachedTarget = useRef<Target>(undefined);
  // A target near the end must not start following, so it is held until the user scrolls.
  const isHeld = useRef(false);
  const isFollowing = (): boolean => isReplay || entryWindow.isFollowing();

  /** Pauses following if the user scrolled up. Returns whether `syncWithScroll` should run next. */
  const detectUserScroll = (log: HTMLElement): boolean => {
    if (isReplay || log.scrollTop === lastScroll.current.top) return false;
    const upwards = log.scrollTop < lastScroll.current.top;
    lastScroll.current.upwards = upwards;
    // The position also moves up when content shrinks, but then the log is still at its bottom.
    if (!upwards || distanceToBottom(log) <= 1) return true;
    entryWindow.pause();
    // Syncing this close to the bottom would resume following and undo the user's scroll.
    return distanceToBottom(log) >= AT_BOTTOM_PX;
  };

  const loadNearEdges = (log: HTMLElement): void => {
    const cannotScroll = log.scrollHeight <= log.clientHeight;
    // A full window drops at one edge what it loads at the other, so it may then move only in the
    // direction that the user is scrolling.
    const { upwards } = lastScroll.current;
    const mayLoadOlder = entryWindow.hasRoom() || upwards;
    const mayLoadNewer = entryWindow.hasRoom() || !upwards;
    const isNearTop = !isFollowing() && log.scrollTop < PREFETCH_PX;
    const isNearBottom = distanceToBottom(log) < PREFETCH_PX;
    const wantsOlder = cannotScroll || (mayLoadOlder && isNearTop);
    const wantsNewer = cannotScroll || (mayLoadNewer && isNearBottom);
    if (wantsOlder && entryWindow.start.peek() > 0) entryWindow.loadOlder();
    if (wantsNewer && !entryWindow.includesNewest()) entryWindow.loadNewer();
  };

  /**
   * Keeps a following log at the bottom, resumes one that has reached the end, and loads more
   * entries.
   */
  const syncWithScroll = (log: HTMLElement): void => {
    if (isFollowing()) log.scrollTop = log.scrollHeight;
    lastScroll.current.top = log.scrollTop;
    if (isReplay || entryWindow.pages.peek().length === 0) return;
    const reachedEnd = entryWindow.includesNewest() && distanceToBottom(log) < AT_BOTTOM_PX;
    if (isFollowing()) isHeld.current = false;
    else if (reachedEnd && !isHeld.current) entryWindow.resume();
    loadNearEdges(log);
  };

  /** Scrolls to a new target once its row exists. Returns whether it did. */
  const scrollToNewTarget = (log: HTMLElement): boolean => {
    if (!target || reachedTarget.current === target) return false;
    const row = log.querySelector("[data-target]");
    if (!row) return false;
    reachedTarget.current = target;
    isHeld.current = true;
    entryWindow.pause();
    const { top, height } = row.getBoundingClientRect();
    if (target.top !== undefined) log.scrollTop += top - target.top;
    else row.scrollIntoView({ block: height > log.clientHeight ? "start" : "center" });
    return true;
  };

  // These are read during the render, while the old rows are still in the DOM. The user may have
  // scrolled already although the browser has not yet sent the scroll event.
  const userScrolled = logRef.current !== null && detectUserScroll(logRef.current);
  const anchors = logRef.current && !isFollowing() ? measureAnchors(logRef.current) : [];

  useLayoutEffect(() => {
    const log = logRef.current;
    if (!log) return;
    restoreAnchor(log, anchors);
    if (isFollowing()) log.scrollTop = log.scrollHeight;
    const jumped = scrollToNewTarget(log);
    lastScroll.current.top = log.scrollTop;
    if (userScrolled || jumped) syncWithScroll(log);
  });

  useLayoutEffect(() => {
    const log = logRef.current;
    if (!log?.firstElementChild) return;
    const listeners = new AbortController();
    const onScroll = (): void => {
      if (detectUserScroll(log)) syncWithScroll(log);
    };
    // Expanding a row pauses following, so that new entries do not push it out of view.
    const onClick = (event: Event): void => {
      const expandsRow = (event.target as Element).closest("details:not([open]) > summary");
      if (expandsRow && !isReplay) entryWindow.pause();
    };
    log.addEventListener("scroll", onScroll, { passive: true, signal: listeners.signal });
    log.addEventListener("click", onClick, { signal: listeners.signal });
    const release = ({ type, target }: Event): void => {
      // A press on the log itself is on its scroll bar.
      if (type !== "pointerdown" || target === log) isHeld.current = false;
    };
    for (const input of ["wheel", "touchmove", "keydown", "pointerdown"]) {
      log.addEventListener(input, release, { passive: true, signal: listeners.signal });
    }
    const resizeObserver = new ResizeObserver(() => syncWithScroll(log));
    resizeObserver.observe(log);
    resizeObserver.observe(log.firstElementChild);
    return () => {
      listeners.abort();
      resizeObserver.disconnect();
    };
  }, [entryWindow, isReplay]);

  return logRef;
}
