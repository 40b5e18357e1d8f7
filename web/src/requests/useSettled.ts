// A hook that tells whether a button has stayed in its place long enough to have been aimed at.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const SETTLE_MS = 800;
/** Browsers send no event when an element moves, so its place is checked this often. */
const CHECK_EVERY_MS = 100;

interface Place {
  onScreen: string;
  /** This changes with the layout around the element, but not when the user only scrolls. */
  inLayout: string;
}

function placeOf(element: HTMLElement): Place {
  const { left, top } = element.getBoundingClientRect();
  const scroller = element.closest(".log, main") ?? document.body;
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  return {
    onScreen: [left, top].map(Math.round).join(),
    inLayout: [left, top + scrollTop, scrollHeight, clientHeight].map(Math.round).join(),
  };
}

interface Settled {
  isSettled: boolean;
  /** Checks at once, because the button may have moved since the last render. */
  checkNow: () => boolean;
}

export function useSettled(ref: RefObject<HTMLElement | null>): Settled {
  const [isSettled, setIsSettled] = useState(false);
  const last = useRef<{ place?: Place; movedAt: number }>({ movedAt: 0 });
  const checkNow = (): boolean => {
    // A button in a hidden tab has no place, so it appears anew when the user comes back.
    const place = ref.current && !document.hidden ? placeOf(ref.current) : undefined;
    const before = last.current.place;
    const moved =
      !place ||
      !before ||
      (place.onScreen !== before.onScreen && place.inLayout !== before.inLayout);
    const now = performance.now();
    last.current = { place, movedAt: moved ? now : last.current.movedAt };
    const settled = now - last.current.movedAt >= SETTLE_MS;
    setIsSettled(settled);
    return settled;
  };
  useLayoutEffect(() => {
    checkNow();
    const timer = setInterval(checkNow, CHECK_EVERY_MS);
    document.addEventListener("visibilitychange", checkNow);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", checkNow);
    };
  }, []);
  return { isSettled, checkNow };
}
