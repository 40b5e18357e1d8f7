import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";

import type { Entry } from "../api/types";
import { dateAndTime } from "../format";
import type { Conversation } from "./conversation";
import type { Place } from "./rowProps";
import { Log } from "./Log";

const SPEEDS = [1, 4, 16, 64];
/** However long the agent or the person took. */
const LONGEST_PAUSE = 2000;
const SHORTEST_PAUSE = 60;
const TICKS = 200;

export function Replay({
  conversation,
  place,
}: {
  conversation: Conversation;
  place: Place;
}): JSX.Element {
  const { pages, start, end, total, outline } = conversation;
  const [position, setPosition] = useState(1);
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(4);
  const entryAt = (n: number): Entry | undefined => {
    const page = pages.value.find((page) => n >= page.start && n < page.cursor);
    return page?.lines[n - page.start];
  };
  const [current, next] = [entryAt(position - 1), entryAt(position)];
  const seek = (to: number): void => setPosition(Math.max(1, Math.min(to, total.value)));

  useEffect(() => {
    conversation.pause();
    if (!current) conversation.open(position - 1);
    else if (end.value - position < 10) conversation.newer();
    else if (position - start.value < 10 && !playing) conversation.older();
  }, [position]);

  useEffect(() => {
    if (playing && position >= total.value) setPlaying(false);
    if (!playing || !next) return;
    const gap = (Date.parse(next.time ?? "") - Date.parse(current?.time ?? "")) / speed || 0;
    const pause = Math.max(SHORTEST_PAUSE, Math.min(gap, LONGEST_PAUSE));
    const timer = setTimeout(() => seek(position + 1), pause);
    return () => clearTimeout(timer);
  }, [playing, position, speed, next]);

  void outline.version.value;
  const ticks = (kind: string, positions: number[]): JSX.Element[] =>
    [...new Set(positions.map((n) => Math.round((n / Math.max(1, total.value - 1)) * TICKS)))].map(
      (tick) => <i class={kind} style={{ left: `${(tick / TICKS) * 100}%` }} />,
    );
  const play = (): void => {
    if (!playing && position >= total.value) seek(1);
    setPlaying(!playing);
  };
  return (
    <div class="replay">
      <Log conversation={conversation} place={place} label="Replay" busy={false} until={position} />
      <div class="controls" role="group" aria-label="Replay controls">
        <button aria-label="Step back" onClick={() => seek(position - 1)}>
          ‹
        </button>
        <button class="primary" onClick={play}>
          {playing ? "Pause" : "Play"}
        </button>
        <button aria-label="Step forward" onClick={() => seek(position + 1)}>
          ›
        </button>
        <div class="timeline">
          <div class="ticks" aria-hidden>
            {ticks("prompt", [...outline.prompts])}
            {ticks(
              "failure",
              outline.failures().map(({ n }) => n),
            )}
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
        <span class="where">
          {Math.min(position, total.value)} of {total.value}
          <small>{current?.time && dateAndTime(current.time)}</small>
        </span>
        <select
          aria-label="Speed"
          value={speed}
          onChange={({ currentTarget }) => setSpeed(Number(currentTarget.value))}
        >
          {SPEEDS.map((each) => (
            <option value={each}>{each}×</option>
          ))}
        </select>
      </div>
    </div>
  );
}
