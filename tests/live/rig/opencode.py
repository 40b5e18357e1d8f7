"""The tests that both versions of OpenCode must pass, with loggia's plugin installed."""

import signal
from typing import ClassVar

from .entries import agent, call, failure, result, system, thinking, user
from .hooked import HookedTest
from .script import QUESTION, call_directive


class OpenCodeTests(HookedTest):
    shell: ClassVar[str]
    subagent_tool: ClassVar[str]
    path_argument: ClassVar[str]
    # Only version 2 counts the request for a title, or a reply whose call is interrupted.
    extra_replies: ClassVar[int]

    def greet(self) -> None:
        self.start()
        self.say("~think Be polite")
        entries = user("~think Be polite"), thinking("Be polite"), agent("Done.")
        self.expect("a reply", *entries, replies=1 + self.extra_replies, title="Mock session")

    def test_from_the_first_prompt_to_the_exit(self) -> None:
        self.greet()
        self.say("~wait reply")
        self.expect("a slow model", user("~wait reply"), replies=0, state="working")
        self.model.release("reply")
        self.expect("its reply", agent("Thought it over."), replies=1)

        self.say("~run ls missing")
        entries = user("~run ls missing"), call(f"{self.shell}: ls missing")
        self.expect("a failure", *entries, failure("…No such file…"), agent("Done."), replies=2)

        request = self.ask_permission("touch new.txt; sleep 1000")
        self.assertEqual(request["tool"]["name"], self.shell)
        self.terminal.press("Enter", pause=0)
        self.assertNotIn("request", self.reach("working", "an approval"))
        self.wait_for_file("new.txt")
        entries = user("~run touch…"), call(f"{self.shell}: touch new.txt; sleep 1000")
        self.expect("a running command", *entries, replies=0, state="working")

        # The positions must outlast a crash of loggia while a row is being changed in place.
        self.service.stop(signal.SIGKILL)
        self.service.start()
        self.terminal.press("Escape", "Escape")
        self.expect("an interrupt", failure("…"), system("interrupt"), replies=self.extra_replies)

        self.say("~error 400")
        entries = user("~error 400"), system("error", "…Mock failure…")
        self.expect("an API error", *entries, replies=0, state="stuck", reason="…Mock failure…")

        self.say("~say Goodbye")
        self.expect("a last reply", user("~say Goodbye"), agent("Goodbye"), replies=1)
        self.quit()
        self.check_exit()

    def check_exit(self) -> None:
        self.reach("ended", "an exit")

    def test_a_refusal_and_a_question(self) -> None:
        self.greet()
        self.ask_permission("touch refused.txt")
        self.terminal.press("Escape", pause=0)
        self.assertNotIn("request", self.reach("idle", "a refusal"))
        request = self.ask("~ask", QUESTION, "a question")
        self.assertEqual(request["questions"][0]["options"], ["SQLite", "Postgres"])
        self.terminal.press("Enter", pause=0)
        self.reach("idle", "an answer")

    def test_parallel_calls_an_image_and_a_subagent(self) -> None:
        self.greet()
        commands = [{"command": "sleep 3; echo slow"}, {"command": "echo fast"}]
        self.say(call_directive(self.shell, commands))
        calls = call("…: sleep 3; echo slow"), call("…: echo fast")
        results = result("fast…"), result("slow…")
        self.expect("two calls", user("~call…"), *calls, *results, agent("Done."), replies=2)

        self.say(call_directive("read", {self.path_argument: "logo.png"}))
        entries = user("~call…"), call("read: logo.png"), result("…"), agent("Done.")
        self.expect("an image", *entries, replies=2)
        self.check_image()

        task = {"description": "Count", "prompt": "~say Three"}
        kind = {"agent": "general", "subagent_type": "general"}
        self.say(call_directive(self.subagent_tool, task | kind))
        entries = user("~call…"), call("…: Count"), result("…Three…"), agent("Done.")
        self.expect("a subagent", *entries, replies=2)
        lines = self.service.get(f"transcripts/{self.transcript.id}/lines")["lines"]
        self.assertEqual([lines[-3]["subagent"]], self.summary()["subagents"])

    def test_edit(self) -> None:
        self.start()
        edit = {self.path_argument: "cart.py", "oldString": "sum(", "newString": "max("}
        self.check_edit(call_directive("edit", edit))

    def test_undo(self) -> None:
        self.greet()
        self.say("~say Wrong")
        self.expect("a second reply", user("~say Wrong"), agent("Wrong"), replies=1)
        path = f"transcripts/{self.transcript.id}/lines"
        before = self.service.get(path)
        self.say("/undo")
        self.terminal.wait_for("reverted")
        self.terminal.press("C-u")
        self.say("~say Right")

        # OpenCode deletes the rows that were undone, so the transcript starts a new epoch.
        def contents() -> list[str]:
            return [line["content"] for line in self.service.get(path)["lines"]]

        self.wait_until(lambda: contents()[-1] == "Right", "The new reply never showed.")
        self.assertEqual(contents()[3:], ["~say Right", "Right"])
        self.assertNotEqual(self.service.get(path)["epoch"], before["epoch"])
