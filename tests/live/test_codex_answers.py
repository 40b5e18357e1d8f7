"""Checks that answers which are given through loggia reach the real Codex, in its daemon."""

from rig import answers
from rig.harnesses import CodexInDaemon
from rig.script import call_directive


class CodexAnswersTest(answers.AnswerTests):
    harness_type = CodexInDaemon

    def test_question(self) -> None:
        self.start()
        self.terminal.press("BTab")
        self.terminal.wait_for("Plan mode")
        self.check_question()

    def test_patch(self) -> None:
        # Codex asks about a patch only if its sandbox forbids the change.
        self.start("--sandbox", "read-only")
        file = self.scratch.project / "cart.py"
        change = "-    return sum(items)\n+    return max(items)"
        patch = f"*** Begin Patch\n*** Update File: cart.py\n@@\n{change}\n*** End Patch"
        prompt = call_directive("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})
        for decision, outcome in ("deny", "sum(items)"), ("allow", "max(items)"):
            request = self.ask(prompt, "Would you like to make", "a patch")
            [edit] = request["edits"]
            self.assertEqual(edit["path"], str(file))
            self.assertIn(change, edit["patch"])
            self.answer(request, decision)
            self.assertIn(outcome, file.read_text())
