// pi has neither hooks nor permission prompts, and leaves both to extensions such as this one.
import { exec } from "node:child_process";

function runHook(command, payload) {
  return new Promise((resolve) => {
    const hook = exec(command, (_error, stdout) => resolve(JSON.parse(stdout || "{}")));
    hook.stdin.end(JSON.stringify(payload));
  });
}

export default function (pi) {
  for (const [event, command] of Object.entries(JSON.parse(process.env.LIVE_HOOKS))) {
    pi.on(event, async (payload) => {
      const reply = await runHook(command, payload);
      if (event === "agent_end" && reply.decision === "block") {
        const message = { customType: "stop-hook", content: reply.reason, display: true };
        pi.sendMessage(message, { triggerTurn: true, deliverAs: "followUp" });
      }
    });
  }

  pi.on("tool_call", async ({ input }, context) => {
    if (!input.command?.startsWith("touch")) return;
    const allowed = await context.ui.confirm("Allow?", input.command);
    return { block: !allowed, reason: "Refused at the terminal" };
  });
}
