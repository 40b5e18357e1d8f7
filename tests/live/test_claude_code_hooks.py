"""Checks the states and alerts that loggia gives the real Claude Code after `loggia setup`."""

from rig import desktop, states
from rig.harnesses import ClaudeCode
from rig.hooked import HookedTest
from rig.script import ANSWERS, call_directive


class ClaudeCodeStatesTest(states.StateTests):
    harness_type = ClaudeCode

    def test_headless(self) -> None:
        self.check_headless_runs("-p")

    def test_nested_run_keeps_the_registration(self) -> None:
        self.environment["LOGGIA_REF"] = "jira:SHOP-12"
        self.start()
        self.say(f"~run touch new.txt; {self.harness.executable} -p hello")
        self.wait_for_permission_prompt()
        parent = self.transcript.id
        self.terminal.press("Enter")
        self.wait_until(lambda: len(self.service.summaries()) == 2, "The nested run never began.")
        self.reach("idle", "a nested run")
        self.assertEqual(len(self.hooks.payloads("SessionStart")), 2)
        self.assertEqual(self.service.registered(), [("jira:SHOP-12", parent, "active")])


class DesktopAlertTest(HookedTest):
    harness_type = ClaudeCode

    def test_markup_stays_text(self) -> None:
        screen = self.enterContext(desktop.serve(self.scratch))
        self.wait_until(screen.is_ready, "dunst never started.")
        self.service.stop()
        self.service.environment = screen.environment
        self.service.start("--alert-desktop", "--alert-after", "1s")

        self.start()
        options = [{"label": answer, "description": answer} for answer in ANSWERS]
        question = {"question": "Keep <b>& in it?", "header": "Markup", "options": options}
        prompt = call_directive(
            "AskUserQuestion", {"questions": [question | {"multiSelect": False}]}
        )
        self.ask(prompt, "1. SQLite", "a question")
        self.wait_until(screen.notifications, "dunst never got a notification.")
        [notification] = screen.notifications()
        self.assertIn("Keep &lt;b&gt;&amp; in it?", notification["body"])
        # This is the markup that dunst drew.
        self.assertIn("Keep &lt;b&gt;&amp; in it?", notification["message"])
