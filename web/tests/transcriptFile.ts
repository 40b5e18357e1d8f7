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
  cwd = CWD;
  /** The time of the next records. They get the current time unless this is set. */
  time?: Date;

  constructor(
    readonly id: string,
    readonly path: string,
  ) {
    mkdirSync(dirname(path), { recursive: true });
  }

  /** Returns the next record as a line of JSON, without writing it. */
  record(type: string, message: object, fields = {}) {
    const parentUuid = this.lastUuid;
    const uuid = uniqueId("u");
    this.lastUuid = uuid;
    const timestamp = (this.time ?? new Date()).toISOString();
    const record = { type, uuid, parentUuid, timestamp, cwd: this.cwd, sessionId: this.id };
    return `${JSON.stringify({ ...record, message, ...fields })}\n`;
  }

  append(type: string, message: object, fields = {}) {
    appendFileSync(this.path, this.record(type, message, fields));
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

  /** Appends a response that used this many input tokens. */
  spend(model: string, tokens: number) {
    const usage = { input_tokens: tokens, output_tokens: 0 };
    const content = [{ type: "text", text: "Done." }];
    return this.append("assistant", {
      id: uniqueId("m"),
      model,
      usage,
      content,
      stop_reason: "end_turn",
    });
  }

  /** Appends an edit that succeeded. Its result does not say what was changed. */
  edit(file_path: string, old_string: string, new_string: string) {
    return this.call("Edit", { file_path, old_string, new_string }, "ok");
  }

  /** Appends a call whose result has Claude Code's own record of what it did. */
  recordedCall(name: string, input: object, toolUseResult: object) {
    const id = uniqueId("c");
    const content = [{ type: "tool_result", tool_use_id: id, content: "ok" }];
    return this.call(name, input, undefined, { id }).append("user", { content }, { toolUseResult });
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
