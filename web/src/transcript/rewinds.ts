// Collects the prompts that rewound a session, so that a log can dim the turns that they abandoned.
// It learns them from every page that is loaded, and by scanning backwards from the end.

import { signal } from "@preact/signals";

import { get } from "../api/client";
import type { Entry, Page } from "../api/types";

/** A page is at most 1 MB, so this bounds what one scan downloads. */
const PAGES_PER_SCAN = 6;

export class Rewinds {
  readonly resetCount = signal(0);
  /** Maps the number of a prompt to the number of the entry that it went back to. */
  private readonly targets = signal(new Map<number, number>());
  /** The entries before this position have not been scanned. */
  private unscanned = 0;

  constructor(private readonly path: string) {}

  reset(total: number): void {
    this.targets.value = new Map();
    this.unscanned = total;
    this.resetCount.value++;
  }

  add(entries: Entry[]): void {
    const found = entries.flatMap(({ n, rewind }) =>
      rewind === undefined ? [] : [[n, rewind] as const],
    );
    if (found.length > 0) this.targets.value = new Map([...this.targets.peek(), ...found]);
  }

  /** Reads a few more pages of prompts towards the start of the transcript. */
  async scan(): Promise<void> {
    const resetCountAtStart = this.resetCount.peek();
    for (let pages = 0; pages < PAGES_PER_SCAN && this.unscanned > 0; pages++) {
      const query = { before: this.unscanned, types: "user" };
      // A failure needs no message, because the log reads the same route and reports its own.
      const page = await get<Page>(this.path, query).catch(() => undefined);
      const wasReset = resetCountAtStart !== this.resetCount.peek();
      if (!page || wasReset) break;
      this.add(page.lines);
      this.unscanned = page.start;
    }
  }

  /** Whether a later prompt rewound the session to before entry `n`. */
  isAbandoned(n: number): boolean {
    for (const [prompt, rewoundTo] of this.targets.value) {
      if (rewoundTo < n && n < prompt) return true;
    }
    return false;
  }
}
