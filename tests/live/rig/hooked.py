"""The base of the tests in which `loggia setup` has added its hooks to the rig's own settings."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .case import LiveTest
from .script import Json
from .transcript import SETTLE, TIMEOUT


class HookedTest(LiveTest):
    def setUp(self) -> None:
        super().setUp()
        # The hooks name a copy of the binary, so that a test can uninstall it.
        self.installed = Path(shutil.copy(self.service.binary, self.scratch.root / "loggia"))
        self.setup("--mcp")

    def setup(self, *flags: str) -> None:
        self.service.run("setup", *flags, self.harness.runtime, binary=self.installed)

    def summary(self) -> Json:
        id = self.transcript.id
        return next((summary for summary in self.service.summaries() if summary["id"] == id), {})

    def reach(self, state: str, cause: str, timeout: float = TIMEOUT) -> Json:
        """Waits until the session is in the state and stays there, and gives its summary.

        It prints how long that took, so call it straight after the cause.
        """
        start = time.monotonic()
        right_since = None
        while True:
            summary = self.summary()
            now = time.monotonic()
            is_right = summary.get("state") == state and not summary.get("inferred")
            right_since = (right_since or now) if is_right else None
            if right_since is not None and now > right_since + SETTLE:
                delay = right_since - start
                print(f"\n    {delay:4.1f} s to {state} after {cause}", end=" ", file=sys.stderr)
                return summary
            if right_since is None and now > start + timeout:
                self.give_up(f"Expected {state} after {cause}, but got {json.dumps(summary)}")
            time.sleep(0.05)

    def wait_until(self, condition: Callable[[], object], complaint: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            if time.monotonic() > deadline:
                self.give_up(complaint)
            time.sleep(0.1)

    def give_up(self, complaint: str) -> None:
        self.fail(f"{complaint}\nThe transcripts and the screen are in {self._save_files('stop')}")

    def ask(self, prompt: str, dialog: str, cause: str) -> Json:
        """Sends a prompt that opens a dialog, and gives the request that loggia shows for it."""
        self.say(prompt)
        self.terminal.wait_for(dialog, pause=0)
        summary = self.reach("waiting", cause)
        self.assertIn("request", summary)
        return dict(summary["request"])

    def ask_permission(self, command: str) -> Json:
        request = self.ask(f"~run {command}", self.harness.permission_text, "a permission prompt")
        self.assertEqual(request["kind"], "permission", request)
        self.assertIn(command, request["text"])
        return request

    def exists(self, name: str) -> bool:
        return (self.scratch.project / name).exists()

    def wait_for_file(self, name: str) -> None:
        self.wait_until(lambda: self.exists(name), f"The command never created {name}.")

    def check_headless_runs(self, *arguments: str) -> None:
        """Runs the harness where nobody sees a prompt, so a hook that waited would hang it."""
        for prompt in "~say Hello", "~run touch new.txt":
            self.follow_next_transcript()
            self.run_harness(*arguments, prompt)
            self.assertNotIn("request", self.reach("ended", "a headless run"))
        self.assertFalse(self.exists("new.txt"))

    def run_harness(self, *arguments: str) -> str:
        """Runs the harness with no terminal, and gives all that it printed."""
        run = subprocess.run(
            [self.harness.executable, *arguments],
            env=self.environment,
            cwd=self.scratch.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=90,
        )
        self.assertEqual(run.returncode, 0, run.stdout + run.stderr)
        return run.stdout + run.stderr
