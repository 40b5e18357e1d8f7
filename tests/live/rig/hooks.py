"""Lets a test see the hooks that a harness runs, and decide what they answer."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from .scratch import write
from .script import Json

PROGRAM = Path(__file__).with_name("programs") / "hook.py"


@dataclass(frozen=True)
class Hooks:
    """The test's side of `programs/hook.py`. The two talk through files in one folder."""

    folder: Path

    def command(self, event: str) -> str:
        """Gives the shell command to put in a harness's settings."""
        return shlex.join([sys.executable, "-S", str(PROGRAM), str(self.folder), event])

    def hold(self, event: str) -> None:
        """Makes the next hook for this event wait until `release` is called."""
        write(self.folder / f"{event}.hold", "")

    def release(
        self, event: str, stdout: Json | None = None, stderr: str = "", status: int = 0
    ) -> None:
        """Tells the held hook what to print and how to exit. It need not have started yet."""
        reply = {"stdout": stdout, "stderr": stderr, "status": status}
        write(self.folder / f"{event}.reply", reply)

    def payloads(self, event: str) -> list[Json]:
        """Gives what the harness has sent to each hook for this event so far."""
        log = self.folder / f"{event}.jsonl"
        return [json.loads(line) for line in log.read_bytes().splitlines()] if log.exists() else []
