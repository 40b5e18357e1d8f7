// Collects a transcript's prompts, rewinds, failures and edited files for the sidebar and replay.
// It learns them from every page that is loaded, and by scanning backwards from the end.

import { signal } from "@preact/signals";

import { get } from "../api/client";
import type { Entry, Page } from "../api/types";
import { editsOf } from "./edits";

/** A page is at most 1 MB, so this bounds what one scan downloads. */
const PAGES_PER_SCAN = 6;
const EXCERPT_LENGTH = 200;

/** An entry's number and the start of its content. */
interface Excerpt {
  n: number;
  text: string;
}

interface EditedFile {
  path: string;
  /** The number of the latest entry that edited the file. */
  n: number;
  editCount: number;
}

export class Outline {
  /** The entries before this position have not been scanned. */
  readonly unscanned = signal(0);
  readonly scanning = signal(false);
  readonly resetCount = signal(0);
  /** The entry numbers of the user's prompts. */
  readonly prompts = new Set<number>();
  /**
   * Maps the number of a prompt that rewound the session to the number of the entry it went back
   * to.
   */
  private readonly rewinds = new Map<number, number>();
  /** The tool calls, keyed by their ids, with the paths that each edited. */
  private readonly calls = new Map<string, Excerpt & { paths: string[] }>();
  /**
   * The errors, keyed by the id of their tool call, or by their entry number if they have no call.
   */
  private readonly errors = new Map<string, Excerpt>();
  /**
   * The collections are not signals, so this counter goes up whenever entries are added to them.
   */
  private readonly version = signal(0);

  constructor(private readonly path: string) {}

  /** Makes the component that is being rendered render again when entries are added. */
  trackChanges(): void {
    void this.version.value;
  }

  reset(total: number): void {
    this.prompts.clear();
    this.rewinds.clear();
    this.calls.clear();
    this.errors.clear();
    this.unscanned.value = total;
    this.resetCount.value++;
  }

  add(entries: Entry[]): void {
    for (const entry of entries) {
      const { n, type, tool } = entry;
      const text = entry.content.slice(0, EXCERPT_LENGTH);
      if (type === "user" && !entry.sidechain) this.prompts.add(n);
      if (entry.rewind !== undefined) this.rewinds.set(n, entry.rewind);
      if (type === "tool_call" && tool) {
        this.calls.set(tool.id, { n, text, paths: editsOf(entry).map(({ path }) => path) });
      }
      if (entry.error || entry.kind === "error") this.errors.set(tool?.id ?? `${n}`, { n, text });
    }
    if (entries.length > 0) this.version.value++;
  }

  /** Reads a few more pages towards the start of the transcript. */
  async scan(): Promise<void> {
    const resetCountAtStart = this.resetCount.peek();
    this.scanning.value = true;
    for (let pages = 0; pages < PAGES_PER_SCAN && this.unscanned.peek() > 0; pages++) {
      const query = { before: this.unscanned.peek(), types: "user,tool_call,tool_result,system" };
      // A failure needs no message, because the sidebar still offers to scan what is left.
      const page = await get<Page>(this.path, query).catch(() => undefined);
      const wasReset = resetCountAtStart !== this.resetCount.peek();
      if (!page || wasReset) break;
      this.add(page.lines);
      this.unscanned.value = page.start;
    }
    this.scanning.value = false;
  }

  /** Whether a later prompt rewound the session to before entry `n`. */
  isAbandoned(n: number): boolean {
    for (const [prompt, rewoundTo] of this.rewinds) {
      if (rewoundTo < n && n < prompt) return true;
    }
    return false;
  }

  /**
   * Lists the failures, the latest first. A failed tool is described by its call, if that is known.
   */
  failures(): Excerpt[] {
    const failures = [...this.errors].map(([id, error]) => this.calls.get(id) ?? error);
    return failures.sort((a, b) => b.n - a.n);
  }

  /** Lists the files that were edited successfully, the most recently edited first. */
  editedFiles(): EditedFile[] {
    const files = new Map<string, EditedFile>();
    for (const [id, { n, paths }] of this.calls) {
      if (this.errors.has(id)) continue;
      for (const path of new Set(paths)) {
        const file = files.get(path) ?? { path, n: 0, editCount: 0 };
        file.n = Math.max(file.n, n);
        file.editCount++;
        files.set(path, file);
      }
    }
    return [...files.values()].sort((a, b) => b.n - a.n);
  }
}
