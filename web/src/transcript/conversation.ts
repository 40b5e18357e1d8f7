// A window onto a transcript or a feed. It holds a bounded run of pages, wherever the reader is.

import { batch, computed, signal } from "@preact/signals";

import { asRefusal, get, type Refusal } from "../api/client";
import type { Page } from "../api/types";
import type { Query } from "../route";
import { Outline } from "./outline";

/** Further behind than this, it starts again from the end. */
const LONGEST_CATCH_UP = 2000;

export class Conversation {
  readonly pages = signal<Page[]>([]);
  readonly total = signal(0);
  readonly refusal = signal<Refusal | undefined>(undefined);
  /** Where the end was when the reader scrolled away from it. `undefined` while following. */
  readonly pausedAt = signal<number | undefined>(undefined);
  readonly start = computed(() => this.pages.value[0]?.start ?? 0);
  readonly end = computed(() => this.pages.value.at(-1)?.cursor ?? 0);
  readonly outline: Outline;
  /** How far the newest entries have been read, whether or not they are in the window. */
  private tail?: { cursor: number; epoch: string };
  private wanted?: number;
  private queue = Promise.resolve();
  private readonly queued = new Set<string>();

  constructor(
    private readonly path: string,
    private readonly pageSize = 80,
  ) {
    this.outline = new Outline(path);
  }

  /** Shows the entries around a position, or else follows the end. */
  open(around?: number): void {
    this.wanted = around;
    this.run("open", () => this.load());
  }

  older(): void {
    this.run("older", async () => {
      if (this.start.peek() === 0) return;
      const page = await this.ask({ before: this.start.peek(), limit: this.pageSize });
      if (page) this.pages.value = this.trimmed([page, ...this.pages.peek()], "newest");
    });
  }

  newer(): void {
    this.run("newer", async () => {
      if (this.end.peek() >= this.total.peek()) return;
      const page = await this.ask({ since: this.end.peek(), limit: this.pageSize });
      if (page) this.append(page);
    });
  }

  /** Takes in what has been written since it last looked. */
  poll(): void {
    this.run("poll", async () => {
      if (!this.tail) return this.load();
      const page = await this.ask({ since: this.tail.cursor, limit: this.pageSize });
      if (!page || page.cursor === this.tail.cursor) return;
      this.tail.cursor = page.cursor;
      const following = this.pausedAt.peek() === undefined;
      if (page.total - page.cursor > LONGEST_CATCH_UP) {
        this.tail.cursor = page.total;
        this.outline.restart(page.total);
        if (following) await this.load();
        return;
      }
      const hasRoom = this.hasRoom(page.lines.length);
      if (page.start === this.end.peek() && (following || hasRoom)) this.append(page);
      else if (following) this.newer();
      if (page.more) this.poll();
    });
  }

  /** Whether the window can take more entries and drop none. */
  hasRoom(entries = this.pageSize): boolean {
    return this.end.peek() - this.start.peek() + entries <= this.pageSize * 4;
  }

  pause(): void {
    this.pausedAt.value ??= this.total.peek();
  }

  resume(): void {
    if (this.end.peek() < this.total.peek()) this.open();
    else this.pausedAt.value = this.wanted = undefined;
  }

  private async load(): Promise<void> {
    const around = this.wanted;
    const before = around === undefined ? undefined : around + this.pageSize / 2;
    let page = await get<Page>(this.path, { before, limit: this.pageSize });
    // Large entries after it may have filled the page.
    if (around !== undefined && page.start > around) {
      page = await get<Page>(this.path, { since: around, limit: this.pageSize });
    }
    batch(() => {
      if (this.tail?.epoch !== page.epoch) {
        this.tail = { cursor: page.total, epoch: page.epoch };
        this.outline.restart(page.total);
      }
      this.outline.add(page.lines);
      this.pages.value = [page];
      this.total.value = page.total;
      this.pausedAt.value = around === undefined ? undefined : page.total;
    });
  }

  /** `undefined` if the file was rewritten, and the window has been loaded again. */
  private async ask(query: Query): Promise<Page | undefined> {
    const page = await get<Page>(this.path, { ...query, epoch: this.tail?.epoch });
    if (page.reset) {
      this.tail = this.wanted = undefined;
      return void (await this.load());
    }
    this.outline.add(page.lines);
    this.total.value = page.total;
    return page;
  }

  private append(page: Page): void {
    this.pages.value = this.trimmed([...this.pages.peek(), page], "oldest");
  }

  private trimmed(pages: Page[], from: "oldest" | "newest"): Page[] {
    let held = pages.reduce((sum, page) => sum + page.lines.length, 0);
    while (held > this.pageSize * 4 && pages.length > 1) {
      held -= (from === "oldest" ? pages.shift() : pages.pop())?.lines.length ?? 0;
    }
    return pages;
  }

  /** Jobs run one at a time, and one that is already waiting is not queued again. */
  private run(name: string, job: () => Promise<void>): void {
    if (this.queued.has(name)) return;
    this.queued.add(name);
    this.queue = this.queue.then(async () => {
      this.queued.delete(name);
      this.refusal.value = await job().then(() => undefined, asRefusal);
    });
  }
}
