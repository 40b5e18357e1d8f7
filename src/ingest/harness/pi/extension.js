// Written by loggia setup. It tells loggia when a session starts, waits at a dialog, or ends.
import { spawn } from "node:child_process";

const [program, ...args] = COMMAND;
const EVENTS = [
  "session_start",
  "agent_start",
  "ui_prompt_start",
  "ui_prompt_end",
  "agent_settled",
  "session_shutdown",
];
const SHUTDOWN_WAIT_MS = 300;

/** Never rejects, because an error in an extension can block pi. */
function runHook(payload) {
  return new Promise((resolve) => {
    const hook = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], windowsHide: true });
    hook.on("error", resolve).on("close", resolve);
    hook.stdin.on("error", resolve).end(JSON.stringify(payload));
  }).catch(() => {});
}

export default function (pi) {
  // The hooks run one at a time, so that they arrive in order. pi does not wait for them.
  let queue = Promise.resolve();
  for (const type of EVENTS) {
    pi.on(type, async ({ kind, title, reason }, context) => {
      try {
        const session = { session_id: context.sessionManager.getSessionId(), cwd: context.cwd };
        queue = queue.then(() => runHook({ type, kind, title, reason, ...session }));
      } catch {
        return;
      }
      if (type === "session_shutdown") {
        await Promise.race([queue, new Promise((done) => setTimeout(done, SHUTDOWN_WAIT_MS))]);
      }
    });
  }
}
