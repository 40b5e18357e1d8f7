// Runs the real loggia binary with a scratch home folder and an otherwise empty environment.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { TranscriptFile, uniqueId } from "./transcriptFile";

const LOGGIA = resolve(process.env.LOGGIA ?? "../target/debug/loggia");

export class Machine {
  readonly home = mkdtempSync(join(tmpdir(), "loggia-web-"));
  readonly projectFolder = join(this.home, ".claude/projects/-home-dev-shop");
  url = "";
  signInLink = "";
  private process?: ChildProcess;

  /**
   * Starts the service on a free port. A restart reuses that port, so that open pages can
   * reconnect.
   */
  async start(command = "serve", env = {}) {
    const listen = this.url.replace("http://", "") || "127.0.0.1:0";
    const child = spawn(LOGGIA, [...command.split(" "), "--listen", listen], {
      env: { HOME: this.home, ...env },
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
    if (command !== "gateway") this.signInLink = await readAddress();
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    const child = this.process;
    this.process = undefined;
    if (child?.kill(signal)) await once(child, "exit");
  }

  /** Runs a loggia command to its end and returns what it printed. */
  run(command: string) {
    return execFileSync(LOGGIA, command.split(" "), {
      env: { HOME: this.home },
      encoding: "utf8",
    }).trim();
  }

  transcript(id = uniqueId("s"), path = `${id}.jsonl`) {
    return new TranscriptFile(id, join(this.projectFolder, path));
  }
}
