"""Checks what loggia serves while the real Codex runs."""

from rig.case import LiveTest
from rig.entries import agent, call, failure, result, system, user
from rig.harnesses import Codex
from rig.script import call_directive


class CodexTest(LiveTest):
    harness_type = Codex

    def test_edit(self) -> None:
        self.start()
        hunk = "@@\n-    return sum(items)\n+    return max(items)"
        patch = f"*** Begin Patch\n*** Update File: cart.py\n{hunk}\n*** End Patch"
        # Codex recognises this command, and applies the patch itself.
        command = f"apply_patch <<'END'\n{patch}\nEND"
        self.check_edit(call_directive("exec_command", {"cmd": command}))

    def test_conversation(self) -> None:
        self.start()
        self.say("~say Hello")
        self.expect("a reply", user("~say Hello"), agent("Hello"), replies=1)

        self.say("~run ls missing")
        self.expect(
            "a command that fails",
            user("~run ls missing"),
            call("exec_command: ls missing"),
            failure("…No such file or directory…"),
            agent("Done."),
            replies=2,
        )

        self.say("~run touch new.txt")
        self.wait_for_permission_prompt()
        # The file does not record the prompt, so the call looks like one that is running.
        self.expect(
            "a permission prompt",
            user("~run touch new.txt"),
            call("exec_command: touch new.txt"),
            replies=1,
            state="working",
        )
        self.terminal.press("Enter")
        self.expect("permission given", result("…"), agent("Done."), replies=1)

        self.say("~run sleep 1000")
        self.expect(
            "a running command",
            user("~run sleep 1000"),
            call("exec_command: sleep 1000"),
            replies=1,
            state="working",
        )
        self.terminal.press("Escape")
        self.expect("an interrupt", result("…aborted by user"), system("interrupt"), replies=0)

        self.say("~error 400")
        self.expect(
            "an API error",
            user("~error 400"),
            system("error", "…Mock failure…"),
            replies=0,
            state="stuck",
            reason="…Mock failure…",
        )

    def test_stop_hook(self) -> None:
        self.start()
        self.block_next_stop("Run the tests first")
        self.say("~say Finished")
        self.expect(
            "a stop hook",
            user("~say Finished"),
            agent("Finished"),
            system("notification", "…Run the tests first…"),
            agent("Done."),
            replies=2,
        )

    def test_question_and_compaction(self) -> None:
        self.start()
        self.enter_plan_mode()
        self.say("~ask")
        self.terminal.wait_for("Postgres")
        self.expect(
            "a question",
            user("~ask"),
            call("request_user_input: Which database?"),
            replies=1,
            state="waiting",
            reason="Which database?",
        )
        self.terminal.press("Enter")
        self.expect("an answer", result("…SQLite…"), agent("Done."), replies=1)

        self.say("/compact")
        self.expect(
            "compaction", system("compaction"), system("summary", "…Mock session"), replies=1
        )

    def test_plans(self) -> None:
        self.start()
        self.enter_plan_mode()
        self.say("~plan")
        self.terminal.wait_for("Implement this plan?")
        plan = user("~plan"), agent("…Fix the cart…")
        self.expect("a plan", *plan, replies=1, state="waiting", inferred=True)
        # Codex writes nothing when the dialog is dismissed. Leaving plan mode is the first sign.
        self.terminal.press("Escape")
        self.expect("a dismissed plan", replies=0, state="waiting", inferred=True)
        self.terminal.press("BTab")
        self.expect("a change of mode", replies=0)

        self.enter_plan_mode()
        self.say("~plan")
        self.terminal.wait_for("Implement this plan?")
        self.terminal.press("Enter")
        self.expect(
            "an accepted plan",
            *plan,
            user("Implement the plan."),
            agent("Done."),
            replies=2,
        )

    def test_mcp_calls(self) -> None:
        self.start()
        prompt = "~call count_stock ~call order_stock"
        self.say(prompt)
        self.expect(
            "a success and a failure",
            user(prompt),
            call("…count_stock…"),
            result("…7 in stock"),
            call("…order_stock…"),
            failure("…The supplier is closed"),
            agent("Done."),
            replies=3,
        )

    def test_goal(self) -> None:
        self.start()
        goal = "~wait for the cart"
        self.say(f"/goal {goal}")
        self.expect("a goal", user(goal), replies=0, state="working", title=goal)
        self.terminal.press("Escape")
        self.expect("a paused goal", system("interrupt"), replies=0)

    def test_fork(self) -> None:
        self.start()
        self.say("~say One")
        self.expect("the original", user("~say One"), agent("One"), replies=1)
        original = self.transcript.id
        self.quit()

        self.start("fork", original)
        self.follow_next_transcript()
        self.say("~say Two")
        origin = system("notice", f"…{original}…")
        self.expect("the fork", origin, user("~say Two"), agent("Two"), replies=1)

    def test_subagent(self) -> None:
        self.start()
        prompt = call_directive("spawn_agent", {"message": "~wait cart"})
        self.say(prompt)
        self.expect(
            "the subagent outlasts the turn",
            user(prompt),
            call("spawn_agent: ~wait cart"),
            result("…agent_id…"),
            agent("Done."),
            replies=2,
            state="working",
        )
        self.model.release("cart")
        self.expect("its report", system("notification", "…Thought it over.…"), replies=0)

    def enter_plan_mode(self) -> None:
        self.terminal.press("BTab")
        self.terminal.wait_for("Plan mode")
