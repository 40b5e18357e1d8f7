"""Checks that answers which are given through loggia reach the real Claude Code."""

import re
from pathlib import Path

from rig import answers, processes
from rig.harnesses import ClaudeCode
from rig.scratch import write
from rig.script import PLAN, Json, call_directive


class ClaudeCodeAnswersTest(answers.AnswerTests):
    harness_type = ClaudeCode

    def test_question(self) -> None:
        self.start()
        self.check_question()

    def test_plan(self) -> None:
        self.start()
        # Shift+Tab would pass through the mode that accepts edits.
        self.say("/plan")
        self.terminal.wait_for("plan mode on")
        self.say("~say Hello")
        # Claude Code tells the model which file must hold the plan.
        self.wait_until(lambda: self.model.has_read(".claude/plans/"), "No plan file was named.")
        self.reach("idle", "a reply")
        [file, *_] = re.findall(
            r"/[\w/.-]+/\.claude/plans/[\w-]+\.md", "".join(self.model.requests)
        )
        write(Path(file), PLAN)

        request = self.ask("~call ExitPlanMode", "Would you like to proceed?", "a plan")
        self.assertEqual((request["kind"], request["text"]), ("plan", PLAN))
        self.answer(request, "deny", message=answers.REASON)
        self.assertTrue(self.model.has_read(answers.REASON))
        self.assertIn("plan mode on", self.terminal.screen())

        self.answer(self.ask("~call ExitPlanMode", "Would you like to proceed?", "a plan"), "allow")
        self.assertIn("approved", self.last_result())
        # Leaving plan mode must not also let edits through unasked.
        self.assertIn(self.harness.ready_text, self.terminal.screen())

    def test_background_subagent(self) -> None:
        self.start()
        task = {"description": "Check the cart", "prompt": "~run touch new.txt"}
        # The prompt would stay hidden if the hook waited for an answer.
        prompt = call_directive("Agent", task)
        request = self.ask(prompt, self.harness.permission_text, "a subagent's prompt")
        self.assertIn("touch new.txt", request["text"])
        self.assertFalse(request["answerable"])
        self.assertEqual(self.post(request, "allow"), 409)
        self.assertFalse(self.exists("new.txt"))
        self.terminal.press("Enter", pause=0)
        self.reach("idle", "a subagent's approval")
        self.assertTrue(self.exists("new.txt"))

    def answer_at_terminal(self, request: Json, key: str, state: str) -> None:
        self.assertTrue(self.hook_is_running())
        super().answer_at_terminal(request, key, state)
        self.wait_until(lambda: not self.hook_is_running(), "The hook never exited.")

    def hook_is_running(self) -> bool:
        hook = [str(self.installed), "hook"]
        return any(process.arguments[:2] == hook for process in processes.running(self.scratch))
