// A sliding window of pages from a transcript or a feed, which keeps memory bounded.

import { batch, computed, signal } from "@preact/signals";

import { type ApiError, getExact, toApiError } from "../api/client";
import { Retry } from "../api/retry";
import type { Page } from "../api/types";
import type { Query } from "../route";
import { Rewinds } from "./rewinds";

/** The window holds at most this many full pages' worth of entries. */
const CAPACITY_IN_PAGES = 4;
/**
 * When more entries than this are unread, the window skips to the end instead of reading them all.
 */
const MAX_CATCH_UP_ENTRIES = 2000;

export class EntryWindow {
  /** Consecutive pages, the oldest first. */
  readonly pages = signal<Page[]>([]);
  /** The position after the newest entry, whether or not that entry is in the window. */
  readonly total = signal(0);
  /** Why the latest request failed, if it did. */
  readonly error = signal<ApiError | undefined>(undefined);
  /**
   * What `total` was when the user stopped following new entries. It is `undefined` while
   * following.
   */
  readonly pausedAt = signal<number | undefined>(undefined);
  /** The position of the window's first entry. */
  readonly start = computed(() => this.pages.value[0]?.start ?? 0);
  /** The position after the window's last entry. */
  readonly end = computed(() => this.pages.value.at(-1)?.cursor ?? 0);
  readonly rewinds: Rewinds;
  /**
   * How far polling has read. This is past the window's end when the user has scrolled far back.
   */
  private polled?: { cursor: number; epoch: string };
  /** The position that the next load centres on, or `undefined` to load the end. */
  private centre?: number;
  private queue = Promise.resolve();
  private readonly queuedJobs = new Set<string>();
  /** The jobs that have failed and not succeeded since, by name. */
  private readonly failedJobs = new Map<string, { job: () => Promise<void>; error: ApiError }>();
  private readonly retry = new Retry();

  constructor(
    private readonly path: string,
    private readonly pageSize = 80,
  ) {
    this.rewinds = new Rewinds(path);
  }

  private get capacity(): number {
    return this.pageSize * CAPACITY_IN_PAGES;
  }

  /** Moves the window to the entries around a position. With no position, it follows the end. */
  open(around?: number): void {
    this.centre = around;
    this.enqueue("open", () => this.reload());
  }

  loadOlder(): void {
    this.enqueue("older", async () => {
      if (this.start.peek() === 0) return;
      const page = await this.fetchPage({ before: this.start.peek(), limit: this.pageSize });
      if (page) this.pages.value = this.trimToCapacity([page, ...this.pages.peek()], "newest");
    });
  }

  loadNewer(): void {
    this.enqueue("newer", async () => {
      if (this.includesNewest()) return;
      const page = await this.fetchPage({ since: this.end.peek(), limit: this.pageSize });
      if (page) this.append(page);
    });
  }

  /** Reads the entries that were written since the last poll. */
  poll(): void {
    this.enqueue("poll", async () => {
      if (!this.polled) return this.reload();
      const page = await this.fetchPage({ since: this.polled.cursor, limit: this.pageSize });
      if (!page || page.cursor === this.polled.cursor) return;
      this.polled.cursor = page.cursor;
      const following = this.isFollowing();
      const unread = page.total - page.cursor;
      if (unread > MAX_CATCH_UP_ENTRIES) {
        this.polled.cursor = page.total;
        this.rewinds.reset(page.total);
        if (following) await this.reload();
        return;
      }
      // While the user is paused, new entries must not push out the ones being read.
      const mayAppend = following || this.hasRoom(page.lines.length);
      const continuesWindow = page.start === this.end.peek();
      if (continuesWindow && mayAppend) this.append(page);
      else if (following) this.loadNewer();
      if (page.more) this.poll();
    });
  }

  /** Takes a deleted transcript's entries out of a feed. */
  removeSession(id: string): void {
    this.enqueue(`remove ${id}`, async () => {
      this.pages.value = this.pages.peek().map((page) => ({
        ...page,
        lines: page.lines.filter(({ session }) => session !== id),
      }));
    });
  }

  /** Stops further retries, once the window is no longer shown. */
  close(): void {
    this.retry.stop();
  }

  /** Whether the window can take this many more entries without dropping any. */
  hasRoom(entries = this.pageSize): boolean {
    return this.end.peek() - this.start.peek() + entries <= this.capacity;
  }

  includesNewest(): boolean {
    return this.end.peek() >= this.total.peek();
  }

  isFollowing(): boolean {
    return this.pausedAt.peek() === undefined;
  }

  /** Stops following new entries. */
  pause(): void {
    this.pausedAt.value ??= this.total.peek();
  }

  /** Goes to the end and follows new entries again. */
  resume(): void {
    if (!this.includesNewest()) {
      this.open();
      return;
    }
    this.centre = undefined;
    this.pausedAt.value = undefined;
  }

  /** Replaces the whole window with one page. */
  private async reload(): Promise<void> {
    const centre = this.centre;
    const before = centre === undefined ? undefined : centre + this.pageSize / 2;
    let page = await getExact<Page>(this.path, { before, limit: this.pageSize });
    // A page also has a size limit, so large entries after the wanted one can crowd it out.
    if (centre !== undefined && page.start > centre) {
      page = await getExact<Page>(this.path, { since: centre, limit: this.pageSize });
    }
    batch(() => {
      if (this.polled?.epoch !== page.epoch) {
        this.polled = { cursor: page.total, epoch: page.epoch };
        this.rewinds.reset(page.total);
      }
      this.rewinds.add(page.lines);
      this.pages.value = [page];
      this.total.value = page.total;
      this.pausedAt.value = centre === undefined ? undefined : page.total;
    });
  }

  /**
   * Fetches a page. If the transcript was rewritten, it reloads the window and returns `undefined`.
   */
  private async fetchPage(query: Query): Promise<Page | undefined> {
    const page = await getExact<Page>(this.path, { ...query, epoch: this.polled?.epoch });
    if (page.reset) {
      this.polled = undefined;
      this.centre = undefined;
      await this.reload();
      return undefined;
    }
    this.rewinds.add(page.lines);
    this.total.value = page.total;
    return page;
  }

  private append(page: Page): void {
    this.pages.value = this.trimToCapacity([...this.pages.peek(), page], "oldest");
  }

  private trimToCapacity(pages: Page[], drop: "oldest" | "newest"): Page[] {
    let entryCount = pages.reduce((sum, page) => sum + page.lines.length, 0);
    while (entryCount > this.capacity && pages.length > 1) {
      const dropped = drop === "oldest" ? pages.shift() : pages.pop();
      entryCount -= dropped?.lines.length ?? 0;
    }
    return pages;
  }

  /**
   * Runs jobs one at a time, so that pages stay in order. A job is skipped if one of its name is
   * waiting.
   */
  private enqueue(name: string, job: () => Promise<void>): void {
    if (this.queuedJobs.has(name)) return;
    this.queuedJobs.add(name);
    this.queue = this.queue.then(async () => {
      this.queuedJobs.delete(name);
      const error = await job().then(() => undefined, toApiError);
      if (error) this.failedJobs.set(name, { job, error });
      else this.failedJobs.delete(name);
      this.error.value = [...this.failedJobs.values()][0]?.error;
      this.retry.after(this.error.peek(), () =>
        this.failedJobs.forEach((failed, name) => this.enqueue(name, failed.job)),
      );
    });
  }
}
