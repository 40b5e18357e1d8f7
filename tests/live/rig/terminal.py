"""Runs a program in tmux, so that a test can type into it and read its screen."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from .scratch import Scratch

TIMEOUT = 90
# No harness shows this text unless it was typed.
PROBE = "qzqz"
# Only this much of a text is looked for, since a side panel comes between the lines of a long one.
START = 80


def letters(text: str) -> str:
    """Drops the spaces and borders that an input box adds when it wraps a line."""
    return "".join(filter(str.isalnum, text))


class Terminal:
    def __init__(
        self, scratch: Scratch, socket: Path, command: list[str], environment: dict[str, str]
    ) -> None:
        self._scratch = scratch
        self._socket = socket
        variables = [f"{name}={value}" for name, value in environment.items()]
        window = ["-x", "150", "-y", "45", "-c", str(scratch.project)]
        # The last screen is kept after the program exits, because it may explain a failure.
        keep_screen = ["set-option", "-g", "remain-on-exit", "on", ";"]
        # Of tmux's own variables, the program gets only the one that names its pane.
        launcher = ["sh", "-c", 'exec env -i TMUX_PANE="$TMUX_PANE" "$@"', "sh", *variables]
        self._tmux(*keep_screen, "new-session", "-d", *window, *launcher, *command)
        self.pane, pid = self._tmux("display-message", "-p", "#{pane_id} #{pane_pid}").split()
        self.pid = int(pid)

    def close(self) -> None:
        self._tmux("kill-server")

    def screen(self) -> str:
        return self._tmux("capture-pane", "-p")

    def press(self, *keys: str, pause: float = 0.3) -> None:
        """Presses keys by their names in tmux, such as `Enter`, `BTab` or `C-u`."""
        for key in keys:
            self._tmux("send-keys", key)
            # Without a pause, Escape and the next key would be read as one sequence.
            time.sleep(pause)

    def submit(self, text: str) -> None:
        before = self.screen()
        self._tmux("send-keys", "-l", text)
        self._wait_until(
            lambda screen: screen != before and letters(text[:START]) in letters(screen),
            f"The screen never showed the typed text {text!r}",
        )
        # Without a pause, Enter would be taken for a line break in pasted text.
        time.sleep(0.6)
        self.press("Enter")

    def wait_for(self, text: str, pause: float = 1) -> None:
        self._wait_until(lambda screen: text in screen, f"The screen never showed {text!r}")
        # Harnesses ignore keys for a moment after they open a dialog.
        time.sleep(pause)

    def wait_for_input(self) -> None:
        """Types until the text shows. A harness draws its input box before it reads keys."""

        def echoes(screen: str) -> bool:
            if PROBE in screen:
                return True
            self.press(PROBE)
            return False

        def is_clear(_: str) -> bool:
            # A harness that is still loading a session may drop the key.
            self.press("C-u")
            return PROBE not in self.screen()

        self._wait_until(echoes, "The program never read its input")
        self._wait_until(is_clear, "The input box was never cleared")

    def wait_for_exit(self) -> None:
        self._wait_until(lambda _: self._has_exited(), "The program never exited")

    def _wait_until(self, condition: Callable[[str], bool], complaint: str) -> None:
        deadline = time.monotonic() + TIMEOUT
        while True:
            is_last_try = time.monotonic() > deadline or self._has_exited()
            if condition(screen := self.screen()):
                return
            if is_last_try:
                raise TimeoutError(f"{complaint}:\n{screen}")
            time.sleep(0.2)

    def _has_exited(self) -> bool:
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def _tmux(self, *arguments: str) -> str:
        command = ["tmux", "-f", "/dev/null", "-S", str(self._socket), *arguments]
        return subprocess.check_output(command, env=self._scratch.environment(), text=True)
