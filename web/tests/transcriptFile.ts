// Writes transcripts in Claude Code's format, for the service under test to read.

import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";

export const CWD = "/home/dev/shop";
let nextId = 0;

export function uniqueId(prefix: string) {
  return `${prefix}${nextId++}`;
}

export class TranscriptFile {
  /**
   * The record that the next one follows. Setting this to an earlier record rewinds the session.
   */
  lastUuid?: string;

  constructor(
    readonly id: string,
    readonly path: string,
  ) {
    mkdirSync(dirname(path), { recursive: true });
  }

  /** Returns the next record as a line of JSON, without writing it. */
  record(type: string, message: object) {
    const parentUuid = this.lastUuid;
    const uuid = uniqueId("u");
    this.lastUuid = uuid;
    const timestamp = new Date().toISOString();
    const record = { type, uuid, parentUuid, timestamp, cwd: CWD, sessionId: this.id, message };
    return `${JSON.stringify(record)}\n`;
  }

  append(type: string, message: object) {
    appendFileSync(this.path, this.record(type, message));
    return this;
  }

  prompt(...prompts: string[]) {
    return this.promptAll(prompts);
  }

  /** Takes an array, because a very long list of arguments overflows the stack. */
  promptAll(prompts: string[]) {
    const lines = prompts.map((content) => this.record("user", { content }));
    appendFileSync(this.path, lines.join(""));
    return this;
  }

  answer(text: string) {
    return this.append("assistant", { content: [{ type: "text", text }], stop_reason: "end_turn" });
  }

  /** Appends a tool call and its result. With no result, the call is left running. */
  call(name: string, input: object, result?: unknown, { failed = false, id = uniqueId("c") } = {}) {
    this.append("assistant", { content: [{ type: "tool_use", id, name, input }] });
    if (result === undefined) return this;
    return this.append("user", {
      content: [{ type: "tool_result", tool_use_id: id, content: result, is_error: failed }],
    });
  }
}

/** Returns `prompt <from>`, `prompt <from + 1>` and so on, stopping before `to`. */
export function numberedPrompts(from: number, to: number) {
  return Array.from({ length: to - from }, (_, n) => `prompt ${from + n}`);
}
