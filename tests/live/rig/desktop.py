"""A desktop for one test: a virtual screen, a session bus and the notification daemon dunst."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest import SkipTest

from .scratch import Scratch, write

PACKAGES = {"dunst": "dunst", "dbus-daemon": "dbus-daemon", "dbus-send": "dbus-bin", "Xvfb": "xvfb"}
# The bus lists no services, so it can start none of the machine's own.
BUS = """<busconfig>
  <type>session</type>
  <listen>unix:path={socket}</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""


@dataclass(frozen=True)
class Desktop:
    environment: dict[str, str]

    def is_ready(self) -> bool:
        run = subprocess.run(["dunstctl", "count"], env=self.environment, capture_output=True)
        return run.returncode == 0

    def notifications(self) -> list[dict[str, str]]:
        """Gives all that dunst has shown. It lists a notification only once that is closed."""
        subprocess.run(["dunstctl", "close-all"], env=self.environment, check=True)
        history = json.loads(subprocess.check_output(["dunstctl", "history"], env=self.environment))
        return [{key: field["data"] for key, field in each.items()} for each in history["data"][0]]


@contextmanager
def serve(scratch: Scratch) -> Iterator[Desktop]:
    if missing := [package for program, package in PACKAGES.items() if not shutil.which(program)]:
        raise SkipTest(f"there is no desktop to test with; install {', '.join(missing)}")
    environment = scratch.environment()
    write(bus := scratch.root / "bus.conf", BUS.format(socket=scratch.root / "bus"))
    write(settings := scratch.root / "dunstrc", "[global]\nmarkup = full\n")

    with ExitStack() as stack:

        def start(*command: str) -> subprocess.Popen[str]:
            process = subprocess.Popen(
                command,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        # This leaves only the abstract socket, which belongs to the network namespace.
        screen = start("Xvfb", "-displayfd", "1", "-nolisten", "unix", "-nolisten", "tcp")
        environment["DISPLAY"] = f":{first_line(screen)}"
        daemon = start("dbus-daemon", f"--config-file={bus}", "--print-address")
        environment["DBUS_SESSION_BUS_ADDRESS"] = first_line(daemon)
        start("dunst", "-config", str(settings))
        yield Desktop(environment)


def first_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout is not None
    if line := process.stdout.readline().strip():
        return line
    raise RuntimeError(f"{process.args!r} did not start.")
