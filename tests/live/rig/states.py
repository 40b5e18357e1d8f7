"""The tests of true states, which every harness must pass once it has loggia's hooks."""

import signal

from . import processes
from .hooked import HookedTest
from .script import Json

TROUBLE = r"(?i).*(error|fail|no such file|: not found|command not found).*"


class StateTests(HookedTest):
    # Answers are on, so that these tests also show that a hook which waits gets in nobody's way.
    service_flags = ("--allow-answers",)

    def test_prompts_and_a_kill_in_mid_turn(self) -> None:
        self.start()
        refused = self.ask_permission("touch refused.txt")
        self.check_process(self.summary())
        self.terminal.press("Escape", pause=0)
        self.assertNotIn("request", self.reach("idle", "a refusal"))
        self.assertFalse(self.exists("refused.txt"))

        approved = self.ask_permission("touch new.txt; sleep 1000")
        self.assertNotEqual(approved["id"], refused["id"])
        self.terminal.press("Enter", pause=0)
        self.assertNotIn("request", self.reach("working", "an approval"))
        self.wait_for_file("new.txt")

        self.kill_harness("working")
        self.check_ended("a kill in mid-turn")

    def test_exit_resume_and_a_kill_at_a_prompt(self) -> None:
        self.start()
        self.say("~say Remember the cart")
        self.wait_until(lambda: self.model.has_read("Remember the cart"), "No prompt was sent.")
        self.reach("idle", "a reply")
        self.quit()
        # Codex's daemon keeps a session for a minute after its terminal has gone.
        self.check_ended("an exit", timeout=90)

        self.service.stop(signal.SIGKILL)
        self.service.start(*self.service_flags)
        summary = self.check_ended("loggia's restart")

        program, *arguments = summary["resume"]
        self.assertEqual(program, self.harness.program)
        self.assertEqual(summary["cwd"], str(self.scratch.project))
        self.model.requests.clear()
        self.start(*arguments)
        self.ask_permission("touch new.txt")
        self.assertTrue(self.model.has_read("Remember the cart"), "The history was not resumed.")
        self.assertEqual([each["id"] for each in self.service.summaries()], [summary["id"]])
        self.check_process(self.summary())

        self.kill_harness("waiting")
        self.check_ended("a kill at a prompt")

    def test_works_without_loggia(self) -> None:
        # The node stops only after the harness has started, or the MCP server would start another.
        self.start()
        self.service.stop()
        self.check_usual_prompt("stopped.txt")

        # A harness is right to complain of a missing MCP server, so only the hooks are left in.
        self.setup("--remove", "--mcp")
        self.installed.unlink()
        self.start()
        self.check_usual_prompt("removed.txt")
        self.service.start()

    def check_usual_prompt(self, file: str) -> None:
        self.say(f"~run touch {file}")
        self.wait_for_permission_prompt()
        self.assertNotRegex(self.terminal.screen(), TROUBLE)
        self.terminal.press("Enter")
        self.terminal.wait_for("Done.")
        self.assertTrue(self.exists(file))
        self.assertNotRegex(self.terminal.screen(), TROUBLE)
        self.quit()
        self.assertNotRegex(self.terminal.screen(), TROUBLE)

    def check_process(self, summary: Json) -> None:
        with self._check("the process"):
            # Some harnesses are started by a launcher, which stays as their parent.
            family = processes.with_children(self.scratch, self.terminal.pid)
            self.assertIn("process", summary)
            self.assertIn(summary["process"]["pid"], [process.pid for process in family], family)
            self.assertEqual(summary["process"].get("tmuxPane"), self.terminal.pane)

    def kill_harness(self, state: str) -> None:
        """Kills the process that loggia names, while the session is in the given state."""
        summary = self.summary()
        self.assertEqual(summary["state"], state)
        processes.kill(summary["process"]["pid"])

    def check_ended(self, cause: str, timeout: float = 30) -> Json:
        summary = self.reach("ended", cause, timeout)
        self.assertNotIn("request", summary)
        self.assertNotIn("process", summary)
        return summary
