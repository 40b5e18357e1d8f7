"""Checks what loggia serves while the real pi runs. It has no tool that asks a question."""

from rig.case import LiveTest
from rig.entries import agent, call, failure, result, system, user
from rig.harnesses import Pi
from rig.script import call_directive


class PiTest(LiveTest):
    harness_type = Pi

    def test_edit(self) -> None:
        self.start()
        edit = {"path": "cart.py", "edits": [{"oldText": "sum(", "newText": "max("}]}
        self.check_edit(call_directive("edit", edit))

    def test_conversation(self) -> None:
        self.start()
        self.say("~say Hello")
        self.expect("a reply", user("~say Hello"), agent("Hello"), replies=1)

        self.say("~run ls missing")
        self.expect(
            "a command that fails",
            user("~run ls missing"),
            call("bash: ls missing"),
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
            call("bash: touch new.txt"),
            replies=1,
            state="working",
        )
        self.terminal.press("Enter")
        self.expect("permission given", result("…"), agent("Done."), replies=1)

        self.say("~run sleep 1000")
        self.expect(
            "a running command",
            user("~run sleep 1000"),
            call("bash: sleep 1000"),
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
        # pi's stop hook is an extension, whose message looks like that of any other extension.
        self.block_next_stop("Run the tests first")
        self.say("~say Finished")
        self.expect(
            "a stop hook",
            user("~say Finished"),
            agent("Finished"),
            system("notice", "Run the tests first"),
            agent("Done."),
            replies=2,
        )

    def test_forks(self) -> None:
        self.start()
        self.say("~say One")
        history = user("~say One"), agent("One")
        self.expect("the original", *history, replies=1)
        original = self.transcript.id

        self.say("/clone")
        self.follow_next_transcript()
        self.terminal.wait_for("Cloned")
        self.say("~say Two")
        self.expect(
            "a clone", *history, user("~say Two"), agent("Two"), replies=1, title="~say Two"
        )
        self.quit()

        self.start("--fork", original)
        self.follow_next_transcript()
        self.say("~say Three")
        self.expect(
            "a fork", *history, user("~say Three"), agent("Three"), replies=1, title="~say Three"
        )
