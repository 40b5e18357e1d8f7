"""Finds and kills a test's processes. `run` hides all others, by means of a PID namespace."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .scratch import Scratch


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    arguments: list[str]


def running(scratch: Scratch) -> list[Process]:
    """Lists the live processes that have this test's home folder."""
    home = os.fsencode(f"HOME={scratch.home}")
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        # A process may exit while it is being read.
        with suppress(OSError):
            if home in (folder / "environ").read_bytes().split(b"\0"):
                parent = (folder / "stat").read_text().rpartition(")")[2].split()[1]
                arguments = (folder / "cmdline").read_text().split("\0")
                found.append(Process(int(folder.name), int(parent), arguments))
    return found


def with_children(scratch: Scratch, pid: int) -> list[Process]:
    """Lists the process and its descendants."""
    family: dict[int, Process] = {}
    # A child has a higher id than its parent, in a namespace as young as this one.
    for process in sorted(running(scratch), key=lambda process: process.pid):
        if process.pid == pid or process.parent in family:
            family[process.pid] = process
    return list(family.values())


def kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def kill_leftovers(scratch: Scratch) -> None:
    """Ends what would otherwise slow the later tests, such as Codex's daemon."""
    for process in running(scratch):
        kill(process.pid)
    # The daemon keeps its socket outside the scratch folder, and only a link to it inside.
    link = scratch.home / ".codex/app-server-control/app-server-control.sock"
    if link.is_socket():
        link.resolve().unlink()
