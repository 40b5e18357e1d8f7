// The landmarks of a transcript, gathered from its end backwards and from whatever else is read.

import { signal } from "@preact/signals";

import { get } from "../api/client";
import type { Entry, Page } from "../api/types";
import { editsOf } from "./edits";

/** Each is at most 1 MB. */
const PAGES_PER_SCAN = 6;

export interface Failure {
  n: number;
  text: string;
}

export class Outline {
  /** Changes whenever the rest may have. */
  readonly version = signal(0);
  /** Entries below this have not been scanned. */
  readonly unscanned = signal(0);
  readonly scanning = signal(false);
  readonly restarts = signal(0);
  readonly prompts = new Set<number>();
  /** The `n` that a prompt follows, by the prompt's own. */
  private readonly rewinds = new Map<number, number>();
  private readonly calls = new Map<string, Failure & { paths: string[] }>();
  /** By the id of the call, if there is one. */
  private readonly failed = new Map<string, Failure>();

  constructor(private readonly path: string) {}

  restart(total: number): void {
    [this.prompts, this.rewinds, this.calls, this.failed].forEach((known) => known.clear());
    this.unscanned.value = total;
    this.restarts.value++;
  }

  add(entries: Entry[]): void {
    for (const entry of entries) {
      const { n, type, tool } = entry;
      const text = entry.content.slice(0, 200);
      if (type === "user" && !entry.sidechain) this.prompts.add(n);
      if (entry.rewind !== undefined) this.rewinds.set(n, entry.rewind);
      if (type === "tool_call" && tool) {
        this.calls.set(tool.id, { n, text, paths: editsOf(entry).map(({ path }) => path) });
      }
      if (entry.error || entry.kind === "error") this.failed.set(tool?.id ?? `${n}`, { n, text });
    }
    if (entries.length > 0) this.version.value++;
  }

  async scan(): Promise<void> {
    const restarts = this.restarts.peek();
    this.scanning.value = true;
    for (let pages = 0; pages < PAGES_PER_SCAN && this.unscanned.peek() > 0; pages++) {
      const query = { before: this.unscanned.peek(), types: "user,tool_call,tool_result,system" };
      // What is left stays on offer.
      const page = await get<Page>(this.path, query).catch(() => undefined);
      if (!page || restarts !== this.restarts.peek()) break;
      this.add(page.lines);
      this.unscanned.value = page.start;
    }
    this.scanning.value = false;
  }

  isAbandoned(n: number): boolean {
    for (const [prompt, follows] of this.rewinds) if (n > follows && n < prompt) return true;
    return false;
  }

  /** The latest first, each as its call if that is known. */
  failures(): Failure[] {
    return [...this.failed]
      .map(([id, result]) => this.calls.get(id) ?? result)
      .sort((a, b) => b.n - a.n);
  }

  /** Each file's edits that did not fail, the latest file first. */
  files(): { path: string; n: number; edits: number }[] {
    const files = new Map<string, { path: string; n: number; edits: number }>();
    for (const [id, { n, paths }] of this.calls) {
      for (const path of this.failed.has(id) ? [] : new Set(paths)) {
        const known = files.get(path);
        files.set(path, { path, n: Math.max(n, known?.n ?? 0), edits: (known?.edits ?? 0) + 1 });
      }
    }
    return [...files.values()].sort((a, b) => b.n - a.n);
  }
}
