"""Checks what loggia serves while the real Qwen Code runs."""

from rig.case import LiveTest
from rig.entries import Entry, agent, call, failure, result, system, thinking, user
from rig.harnesses import QwenCode
from rig.script import call_directive


class QwenCodeTest(LiveTest):
    harness_type = QwenCode

    def test_edit(self) -> None:
        self.start()
        file = {"file_path": str(self.scratch.project / "cart.py")}
        edit = file | {"old_string": "sum(", "new_string": "max("}
        self.check_edit(f"{call_directive('read_file', file)} {call_directive('edit', edit)}")

    def test_conversation(self) -> None:
        self.start()
        self.say("~think Be polite")
        entries: tuple[Entry, ...] = user("~think Be polite"), thinking("Be polite"), agent("Done.")
        self.expect("a reply", *entries, replies=1)

        self.say("~run ls missing")
        entries = user("~run ls missing"), call("run_shell_command: ls missing")
        self.expect("a failure", *entries, failure("…No such file…"), agent("Done."), replies=2)

        self.say(call_directive("read_file", {"file_path": str(self.scratch.project / "logo.png")}))
        entries = user("~call…"), call("read_file: …logo.png"), result("…"), agent("Done.")
        self.expect("an image", *entries, replies=2)
        self.check_image()

        self.say("~run touch new.txt")
        self.wait_for_permission_prompt()
        self.terminal.press("Escape")
        entries = user("~run touch new.txt"), call("run_shell_command: touch new.txt")
        self.expect("a refusal", *entries, failure("…"), replies=1)

        self.say("~error 400")
        entries = user("~error 400"), system("error", "…Mock failure…")
        self.expect("an API error", *entries, replies=0, state="stuck", reason="…Mock failure…")

    def test_rewind(self) -> None:
        self.start()
        for word in "One", "Two":
            self.say(f"~say {word}")
            self.expect(word, user(f"~say {word}"), agent(word), replies=1)
        self.terminal.press("Escape", "Escape")
        self.terminal.wait_for("Rewind Conversation")
        self.terminal.press("Enter", "Enter", "C-u", pause=1)
        self.say("~say Three")
        self.expect("a rewind", user("~say Three"), agent("Three"), replies=1)
        lines = self.service.get(f"transcripts/{self.transcript.id}/lines")["lines"]
        self.assertEqual(lines[-2]["rewind"], 1)
