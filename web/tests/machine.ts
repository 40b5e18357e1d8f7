// The real binary in a scratch home with an empty environment, and files for it to read.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { test as base, expect } from "@playwright/test";

const LOGGIA = resolve(process.env.LOGGIA ?? "../target/debug/loggia");
export const CWD = "/home/dev/shop";
let serial = 0;

export class Transcript {
  last?: string;

  constructor(
    readonly id: string,
    readonly path: string,
  ) {
    mkdirSync(dirname(path), { recursive: true });
  }

  record(type: string, message: object) {
    const [parentUuid, uuid] = [this.last, `u${serial++}`];
    this.last = uuid;
    const timestamp = new Date().toISOString();
    return `${JSON.stringify({ type, uuid, parentUuid, timestamp, cwd: CWD, sessionId: this.id, message })}\n`;
  }

  write(type: string, message: object) {
    appendFileSync(this.path, this.record(type, message));
    return this;
  }

  say(...prompts: string[]) {
    return this.sayAll(prompts);
  }

  sayAll(prompts: string[]) {
    appendFileSync(this.path, prompts.map((content) => this.record("user", { content })).join(""));
    return this;
  }

  answer(text: string) {
    return this.write("assistant", { content: [{ type: "text", text }], stop_reason: "end_turn" });
  }

  call(name: string, input: object, content?: unknown, failed = false, id = `c${serial++}`) {
    this.write("assistant", { content: [{ type: "tool_use", id, name, input }] });
    if (content === undefined) return this;
    return this.write("user", {
      content: [{ type: "tool_result", tool_use_id: id, content, is_error: failed }],
    });
  }
}

export class Machine {
  readonly home = mkdtempSync(join(tmpdir(), "loggia-web-"));
  readonly folder = join(this.home, ".claude/projects/-home-dev-shop");
  url = "";
  link = "";
  private process?: ChildProcess;

  /** It comes back on the same port. */
  async start(words = "serve", env = {}) {
    const listen = this.url.replace("http://", "") || "127.0.0.1:0";
    const child = spawn(LOGGIA, [...words.split(" "), "--listen", listen], {
      env: { HOME: this.home, ...env },
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.process = child;
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const address = async () => (await lines.next()).value.split(" ").at(-1);
    this.url = await address();
    if (words !== "gateway") this.link = await address();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    const child = this.process;
    this.process = undefined;
    if (child?.kill(signal)) await once(child, "exit");
  }

  run(words: string) {
    return execFileSync(LOGGIA, words.split(" "), {
      env: { HOME: this.home },
      encoding: "utf8",
    }).trim();
  }

  transcript(id = `s${serial++}`, path = `${id}.jsonl`) {
    return new Transcript(id, join(this.folder, path));
  }
}

export const test = base.extend<{ machine: Machine; other: Machine }>({
  machine: async ({ context }, use) => {
    const faults: string[] = [];
    context.on("weberror", (fault) => faults.push(fault.error().message));
    context.on(
      "console",
      (line) => /Content.Security.Policy|Trusted/.test(line.text()) && faults.push(line.text()),
    );
    await lend(use);
    expect(faults).toEqual([]);
  },
  // eslint-disable-next-line no-empty-pattern
  other: ({}, use) => lend(use),
});

async function lend(use: (machine: Machine) => Promise<void>) {
  const machine = new Machine();
  await use(machine);
  await machine.stop();
  rmSync(machine.home, { recursive: true });
}

export const numbered = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, n) => `prompt ${from + n}`);
