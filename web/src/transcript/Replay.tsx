// Plays a transcript back one entry at a time, with controls to step, seek and change speed.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import type { Entry, Outline } from "../api/types";
import { formatDateTime } from "../format";
import type { EntryWindow } from "./entryWindow";
import type { EntryOrigin } from "./origin";
import { Log } from "./Log";

const SPEEDS = [1, 4, 16, 64];
/**
 * Playback never waits longer than this between entries, however long the agent or the user took.
 */
const MAX_DELAY_MS = 2000;
const MIN_DELAY_MS = 60;
/** The next page is loaded when the position is within this many entries of the window's edge. */
const PREFETCH_ENTRIES = 10;
/** Marks on the timeline are rounded to this many steps, which bounds how many are drawn. */
const TIMELINE_STEPS = 200;

/** Returns how long to wait before showing `next`: the real gap, sped up and kept within limits. */
function playbackDelay(current: Entry | undefined, next: Entry, speed: number): number {
  if (!current?.time || !next.time) return MIN_DELAY_MS;
  const gap = Date.parse(next.time) - Date.parse(current.time) || 0;
  return Math.max(MIN_DELAY_MS, Math.min(gap / speed, MAX_DELAY_MS));
}

function renderTicks(
  kind: "prompt" | "failure",
  entries: { n: number }[],
  total: number,
): JSX.Element[] {
  const lastPosition = Math.max(1, total - 1);
  const steps = new Set(entries.map(({ n }) => Math.round((n / lastPosition) * TIMELINE_STEPS)));
  return [...steps].map((step) => (
    <i class={kind} style={{ left: `${(step / TIMELINE_STEPS) * 100}%` }} />
  ));
}

export function Replay({
  entryWindow,
  origin,
  outline,
}: {
  entryWindow: EntryWindow;
  origin: EntryOrigin;
  outline: Outline | undefined;
}): JSX.Element {
  const { pages, start, end, total } = entryWindow;
  // The position is the number of entries that have been played.
  const [position, setPosition] = useState(1);
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(4);
  const entryAt = (n: number): Entry | undefined => {
    const page = pages.value.find((page) => n >= page.start && n < page.cursor);
    return page?.lines[n - page.start];
  };
  const current = entryAt(position - 1);
  const next = entryAt(position);
  const seek = (to: number): void => setPosition(Math.max(1, Math.min(to, total.value)));

  useEffect(() => {
    entryWindow.pause();
    if (!current) entryWindow.open(position - 1);
    else if (end.value - position < PREFETCH_ENTRIES) entryWindow.loadNewer();
    else if (position - start.value < PREFETCH_ENTRIES && !playing) entryWindow.loadOlder();
  }, [position]);

  useEffect(() => {
    if (playing && position >= total.value) setPlaying(false);
    if (!playing || !next) return;
    const timer = setTimeout(() => seek(position + 1), playbackDelay(current, next, speed));
    return () => clearTimeout(timer);
  }, [playing, position, speed, next]);

  const togglePlaying = (): void => {
    if (!playing && position >= total.value) seek(1);
    setPlaying(!playing);
  };
  return (
    <div class="replay">
      <Log entryWindow={entryWindow} origin={origin} label="Replay" busy={false} until={position} />
      <div class="controls" role="group" aria-label="Replay controls">
        <button aria-label="Step back" onClick={() => seek(position - 1)}>
          ‹
        </button>
        <button class="primary" onClick={togglePlaying}>
          {playing ? "Pause" : "Play"}
        </button>
        <button aria-label="Step forward" onClick={() => seek(position + 1)}>
          ›
        </button>
        <div class="timeline">
          <div class="ticks" aria-hidden>
            {renderTicks("prompt", outline?.prompts ?? [], total.value)}
            {renderTicks("failure", outline?.failures ?? [], total.value)}
          </div>
          <input
            type="range"
            aria-label="Position"
            min={1}
            max={total.value}
            value={position}
            onInput={({ currentTarget }) => seek(currentTarget.valueAsNumber)}
          />
        </div>
        <span class="position">
          {Math.min(position, total.value)} of {total.value}
          <small>{current?.time && formatDateTime(current.time)}</small>
        </span>
        <select
          aria-label="Speed"
          value={speed}
          onChange={({ currentTarget }) => setSpeed(Number(currentTarget.value))}
        >
          {SPEEDS.map((factor) => (
            <option value={factor}>{factor}×</option>
          ))}
        </select>
      </div>
    </div>
  );
}
