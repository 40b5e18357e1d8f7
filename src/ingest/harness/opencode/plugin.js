// Written by loggia setup. It tells loggia when a turn starts, and when a permission is asked for.
import { spawn } from "node:child_process";

const [program, ...args] = COMMAND;

/** Never rejects, so that a failure here cannot disturb a session. */
function runHook(payload) {
  return new Promise((resolve) => {
    const hook = spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], windowsHide: true });
    hook.on("error", resolve).on("close", resolve);
    hook.stdin.on("error", resolve).end(JSON.stringify(payload));
  }).catch(() => {});
}

/** Returns a function that takes an event's type and data, in the form of either version. */
function makeListener(cwd) {
  // The hooks run one at a time, so that they arrive in order. The session does not wait for them.
  let queue = Promise.resolve();
  const report = (type, session_id, fields) => {
    queue = queue.then(() => runHook({ type, session_id, cwd, ...fields }));
  };
  const busy = new Set();
  const running = new Map();
  // Calls that run side by side can each ask. The oldest request is the one on the screen.
  let asked = [];
  const reportOldest = (session) => {
    const oldest = asked.find((request) => request.session === session);
    report(oldest ? "permission.asked" : "permission.replied", session, oldest?.call);
  };

  return (type, data) => {
    const session = data?.sessionID;
    const status = type === "session.status" && data.status?.type;
    if (type === "session.execution.started" || (status === "busy" && !busy.has(session))) {
      busy.add(session);
      report("turn.started", session);
    } else if (status === "idle" || /^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
      busy.delete(session);
      running.delete(session);
      if (asked.some((request) => request.session === session)) {
        asked = asked.filter((request) => request.session !== session);
        reportOldest(session);
      }
    } else if (type === "call.started") {
      if (!running.has(session)) running.set(session, new Map());
      running.get(session).set(data.id, { tool_name: data.name, tool_input: data.input });
    } else if (type === "permission.asked") {
      const call = running.get(session)?.get(data.source?.id ?? data.tool?.callID) ?? {
        tool_name: data.action ?? data.permission,
        tool_input: { pattern: (data.resources ?? data.patterns ?? []).join(", ") },
      };
      const isFirst = !asked.some((request) => request.session === session);
      asked.push({ id: data.id, session, call });
      if (isFirst) reportOldest(session);
    } else if (type === "permission.replied") {
      asked = asked.filter((request) => request.id !== data.requestID);
      reportOldest(session);
    }
  };
}

export default {
  id: "loggia",

  // OpenCode 1 and Kilo CLI call this.
  async server({ directory }) {
    const listen = makeListener(directory);
    return {
      event: async ({ event }) => listen(event.type, event.properties),
      "tool.execute.before": async ({ sessionID, callID, tool }, { args }) =>
        listen("call.started", { sessionID, id: callID, name: tool, input: args }),
    };
  },

  // OpenCode 2 calls this.
  async setup(context) {
    if (!context.event?.subscribe) return;
    const listen = makeListener(context.location?.directory);
    await context.tool.hook("execute.before", ({ sessionID, id, tool, input }) =>
      listen("call.started", { sessionID, id, name: tool, input }),
    );
    const stop = new AbortController();
    const follow = async () => {
      for await (const event of context.event.subscribe({ signal: stop.signal })) {
        listen(event.type, event.data);
      }
    };
    follow().catch(() => {});
    return () => stop.abort();
  },
};
