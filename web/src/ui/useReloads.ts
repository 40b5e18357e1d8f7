// Hooks whose value changes when a view should load its data again.
// Every request is audited, so a view reloads on a sign of change, and never in a hidden tab.

import { signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";

const isVisible = signal(!document.hidden);
document.addEventListener("visibilitychange", () => (isVisible.value = !document.hidden));

/** Returns `value`, but takes on a new one at most once in each interval. */
export function useThrottled<T>(value: T, intervalMs: number): T {
  const [current, setCurrent] = useState(value);
  const changedAt = useRef(performance.now());
  const isDue = value !== current && isVisible.value;
  useEffect(() => {
    if (!isDue) return;
    const update = (): void => {
      changedAt.current = performance.now();
      setCurrent(value);
    };
    const timer = setTimeout(update, changedAt.current + intervalMs - performance.now());
    return () => clearTimeout(timer);
  }, [value, isDue]);
  return current;
}

/** Counts intervals, for what no stream reports. */
export function useTicks(intervalMs: number): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((count) => count + 1), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return useThrottled(ticks, 0);
}
