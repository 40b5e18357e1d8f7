// Runs the real loggia binary with a scratch home folder and an otherwise empty environment.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

import { TranscriptFile, uniqueId } from "./transcriptFile";

const LOGGIA = resolve(process.env.LOGGIA ?? "../target/debug/loggia");

export class Machine {
  readonly home = mkdtempSync(join(tmpdir(), "loggia-web-"));
  readonly projectFolder = join(this.home, ".claude/projects/-home-dev-shop");
  url = "";
  signInLink = "";
  /** A command that the service is started through, with its arguments. */
  launcher: string[] = [];
  /** Variables that the service and every command get. */
  variables: Record<string, string> = {};
  private process?: ChildProcess;
  private readonly hooks: ChildProcess[] = [];

  /**
   * Starts the service on a free port. A restart reuses that port, so that open pages can
   * reconnect.
   */
  async start(command = "serve", env = {}) {
    const listen = this.url.replace("http://", "") || "127.0.0.1:0";
    const [program, ...words] = [...this.launcher, LOGGIA, ...command.split(" ")];
    const child = spawn(program, [...words, "--listen", listen], {
      env: { HOME: this.home, ...this.variables, ...env },
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.process = child;
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const readAddress = async () => {
      const { value: line } = await lines.next();
      return line.split(" ").at(-1);
    };
    // The service prints its URL and then, unless it is a gateway, a sign-in link. Each ends a line.
    this.url = await readAddress();
    if (!command.startsWith("gateway")) this.signInLink = await readAddress();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    for (const hook of this.hooks.splice(0)) hook.kill();
    const child = this.process;
    this.process = undefined;
    if (child?.kill(signal)) await once(child, "exit");
  }

  /** Runs a loggia command to its end and returns what it printed. */
  run(command: string, env = {}) {
    return execFileSync(LOGGIA, command.split(" "), {
      env: { HOME: this.home, ...this.variables, ...env },
      encoding: "utf8",
    }).trim();
  }

  /** Runs `loggia hook` as a harness does. Resolves to what it printed, once it has exited. */
  hook(payload: object) {
    const child = spawn(LOGGIA, ["hook"], {
      env: { HOME: this.home, ...this.variables },
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.hooks.push(child);
    child.stdin.end(JSON.stringify(payload));
    return text(child.stdout);
  }

  transcript(id = uniqueId("s"), path = `${id}.jsonl`) {
    return new TranscriptFile(id, join(this.projectFolder, path));
  }
}
