"""Checks what loggia serves while the real Claude Code runs."""

from rig.case import LiveTest
from rig.entries import agent, call, failure, result, system, user
from rig.harnesses import ClaudeCode
from rig.script import call_directive


class ClaudeCodeTest(LiveTest):
    harness_type = ClaudeCode

    def test_edit(self) -> None:
        self.start()
        path = str(self.scratch.project / "cart.py")
        edit = {"file_path": path, "old_string": "sum(", "new_string": "max("}
        read = call_directive("Read", {"file_path": path})
        self.check_edit(f"{read} {call_directive('Edit', edit)}")

    def test_conversation(self) -> None:
        self.start()
        self.say("~say Hello")
        self.expect("a reply", user("~say Hello"), agent("Hello"), replies=1)

        self.say("~run ls missing")
        self.expect(
            "a command that fails",
            user("~run ls missing"),
            call("Bash: ls missing"),
            failure("…No such file or directory"),
            agent("Done."),
            replies=2,
        )

        self.say("~run touch new.txt")
        self.wait_for_permission_prompt()
        self.expect(
            "a permission prompt",
            user("~run touch new.txt"),
            call("Bash: touch new.txt"),
            replies=1,
            state="waiting",
            reason="…touch new.txt…",
        )
        self.terminal.press("Enter")
        self.expect("permission given", result("…"), agent("Done."), replies=1)

        self.say("~ask")
        self.terminal.wait_for("Postgres")
        self.expect(
            "a question",
            user("~ask"),
            call("AskUserQuestion: Which database?"),
            replies=1,
            state="waiting",
            reason="Which database?",
        )
        self.terminal.press("Enter")
        self.expect("an answer", result("…SQLite…"), agent("Done."), replies=1)

        self.say("~run sleep 1000")
        self.expect(
            "a running command",
            user("~run sleep 1000"),
            call("Bash: sleep 1000"),
            replies=1,
            state="working",
        )
        self.terminal.press("Escape")
        self.expect("an interrupt", failure("…"), system("interrupt"), replies=0)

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

    def test_background_hook_wakes_the_session(self) -> None:
        self.start()
        self.hooks.hold(ClaudeCode.rewake_event)
        self.say("~say Finished")
        self.expect("a reply", user("~say Finished"), agent("Finished"), replies=1)
        self.hooks.release(ClaudeCode.rewake_event, stderr="The build broke", status=2)
        self.expect(
            "the wake-up", system("notification", "…The build broke…"), agent("Done."), replies=1
        )

        # Registration by `loggia hook` relies on hooks naming a session by the id that loggia uses.
        self.assertEqual(self.hooks.payloads("SessionStart")[0]["session_id"], self.transcript.id)

    def test_subagent_asks_permission(self) -> None:
        self.start()
        task = {"description": "Check the cart", "prompt": "~run touch new.txt"}
        prompt = call_directive("Agent", task)
        self.say(prompt)
        self.wait_for_permission_prompt()
        # The subagent runs in the background, so its parent's turn is already over.
        self.expect(
            "a permission prompt",
            user(prompt),
            call("Agent: Check the cart"),
            result("Async agent launched…"),
            agent("Done."),
            replies=2,
            state="waiting",
            reason="…touch new.txt…",
        )
        self.terminal.press("Enter")
        report = system("notification", 'Agent "Check the cart" finished…Done.')
        self.expect("permission given", report, agent("Done."), replies=1)

    def test_fork(self) -> None:
        self.start()
        self.say("~say One")
        self.expect("the original", user("~say One"), agent("One"), replies=1)
        self.quit()

        self.start("--resume", self.transcript.id, "--fork-session")
        self.follow_next_transcript()
        self.say("~say Two")
        self.expect(
            "the fork", user("~say One"), agent("One"), user("~say Two"), agent("Two"), replies=1
        )
