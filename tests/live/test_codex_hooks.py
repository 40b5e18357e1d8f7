"""Checks the states that loggia gives the real Codex after `loggia setup`."""

import time

from rig import processes, states
from rig.harnesses import Codex, CodexInDaemon
from rig.script import Json


class CodexStatesTest(states.StateTests):
    harness_type = Codex

    def test_headless(self) -> None:
        self.check_headless_runs("exec")

    def test_headless_with_trusted_hooks(self) -> None:
        # Only the terminal can trust the hooks, and until then Codex does not run them.
        self.start()
        self.quit()
        self.check_ended("an exit with no prompt")
        self.check_headless_runs("exec")
        self.assertTrue(self.hooks.payloads("SessionStart"))


class CodexDaemonStatesTest(states.StateTests):
    harness_type = CodexInDaemon

    def check_process(self, summary: Json) -> None:
        with self._check("the process"):
            # The daemon has the pane of the terminal that started it, which may be another one.
            self.assertEqual(summary.get("process"), {"pid": self.daemon()})

    def kill_harness(self, state: str) -> None:
        """Kills the terminal, which the session must outlive, and then the daemon."""
        daemon = self.daemon()
        for process in processes.with_children(self.scratch, self.terminal.pid):
            if process.pid != daemon:
                processes.kill(process.pid)
        self.terminal.wait_for_exit()
        # loggia checks processes every second, so a wrong ending would have shown by then.
        time.sleep(3)
        self.assertEqual(self.summary()["state"], state)
        processes.kill(daemon)

    def daemon(self) -> int:
        running = processes.running(self.scratch)
        [pid] = [process.pid for process in running if "--managed-daemon" in process.arguments]
        return pid
