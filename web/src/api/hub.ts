// Holds the streams of changes for all of a browser's tabs. A browser gives a host six connections,
// so nothing else here holds one open: a view asks for entries when it hears of a change.

import { createParser } from "eventsource-parser";

import type { Summary } from "./types";

const MOST_STREAMS = 3;
const POLL_EVERY = 2000;
/** The service sends a comment every 15 s. */
const LONGEST_SILENCE = 40_000;

export type Change =
  | { event: "summary"; data: Summary }
  | { event: "gone"; data: { id: string; workspace?: string } }
  | { event: "unreachable" | "refresh"; data: { workspace: string } }
  /** Changes may have been missed before this. It comes again and again where there is no stream. */
  | { event: "open" }
  | { event: "down"; status: number };

export interface Interest {
  base: string;
  token: string;
  follows: boolean;
}

export interface Delivery {
  base: string;
  change: Change;
}

interface Feed {
  ports: Set<MessagePort>;
  stop: AbortController;
  standing?: Change;
}

const feeds = new Map<string, Feed>();
let streams = 0;

export function serve(port: MessagePort): void {
  port.onmessage = ({ data: interest }: MessageEvent<Interest>) => {
    const key = `${interest.base} ${interest.token}`;
    const feed = feeds.get(key) ?? { ports: new Set(), stop: new AbortController() };
    if (interest.follows) {
      feed.ports.add(port);
      if (feed.standing) port.postMessage({ base: interest.base, change: feed.standing });
      if (!feeds.has(key)) void keepOpen(interest, feed);
      feeds.set(key, feed);
    } else if (feed.ports.delete(port) && feed.ports.size === 0) {
      feed.stop.abort();
      feeds.delete(key);
    }
  };
}

async function keepOpen(interest: Interest, feed: Feed): Promise<void> {
  const tell = (change: Change): void => {
    if (change.event === "open" || change.event === "down") feed.standing = change;
    feed.ports.forEach((port) => port.postMessage({ base: interest.base, change }));
  };
  while (!feed.stop.signal.aborted) {
    let status = 501;
    if (streams < MOST_STREAMS) {
      streams++;
      status = await relay(interest, feed.stop.signal, tell).catch(() => 0);
      streams--;
    }
    tell(status === 501 ? { event: "open" } : { event: "down", status });
    const isRefused = status >= 400 && status < 500;
    const pause = isRefused ? 10_000 : status ? POLL_EVERY : 500;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/** Gives the status of a refusal, or 0 when the stream ends. */
async function relay(
  { base, token }: Interest,
  stop: AbortSignal,
  tell: (change: Change) => void,
): Promise<number> {
  const silence = new AbortController();
  const listen = (): number => setTimeout(() => silence.abort(), LONGEST_SILENCE);
  let timer = listen();
  const response = await fetch(`${base}/changes`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.any([stop, silence.signal]),
  });
  if (!response.ok || !response.body) return response.status;
  tell({ event: "open" });
  const parser = createParser({
    onEvent: ({ event, data }) => tell({ event, data: JSON.parse(data) } as Change),
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    clearTimeout(timer);
    timer = listen();
    parser.feed(part.value);
  }
  return 0;
}
