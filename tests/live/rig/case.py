"""The base of every test. It gives each test its own home folder, model and loggia."""

import os
import shutil
import socket
import time
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from . import model, processes
from .entries import Entry
from .harnesses import Harness
from .hooks import Hooks
from .scratch import Scratch, write
from .service import Service
from .terminal import Terminal
from .transcript import TIMEOUT, Step, Transcript


class LiveTest(unittest.TestCase):
    harness_type: ClassVar[type[Harness]]
    service_flags: ClassVar[tuple[str, ...]] = ()

    def setUp(self) -> None:
        if "LIVE_INSTALLS" not in os.environ or [n for _, n in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("Use tests/live/run, which cuts the harnesses off from the network.")
        # A harness may still be writing as it exits. The script removes what is left behind.
        folder = self.enterContext(TemporaryDirectory(prefix="", ignore_cleanup_errors=True))
        self.scratch = Scratch(Path(folder))
        self.scratch.create()
        self.addCleanup(processes.kill_leftovers, self.scratch)
        self.hooks = Hooks(self.scratch.root / "hooks")
        self.model = self.enterContext(model.serve())
        self.harness = self.harness_type(self.scratch, self.hooks, self.model.url)
        self.environment = self.scratch.environment() | self.harness.configure()
        # loggia looks for a missing root only now and then, but it watches one that exists.
        (self.scratch.home / self.harness.transcripts).mkdir(parents=True)
        self.service = Service(Path(os.environ["LOGGIA"]), self.scratch)
        self.addCleanup(self.service.stop)
        self.service.start(*self.service_flags)
        self._terminals: list[Terminal] = []
        self._seen: set[str] = set()
        self._transcript: Transcript | None = None

    def tearDown(self) -> None:
        self._save_files("end")
        with self._check("every record is understood"):
            for summary in self.service.with_subagents():
                self.assertEqual(summary["unknown"], {}, "There are unknown record types.")
                self.assertEqual(summary["damaged"], 0, "There are damaged lines.")

    @property
    def terminal(self) -> Terminal:
        """The terminal of the harness that was started last."""
        return self._terminals[-1]

    @property
    def transcript(self) -> Transcript:
        """The transcript that is being followed. It is looked for when it is first needed."""
        deadline = time.monotonic() + TIMEOUT
        while self._transcript is None:
            if new := {summary["id"] for summary in self.service.summaries()} - self._seen:
                self.assertEqual(len(new), 1, "loggia lists more than one new transcript.")
                self._seen |= new
                self._transcript = Transcript(self.service, new.pop())
            elif time.monotonic() > deadline:
                screen = self.terminal.screen() if self._terminals else ""
                self.fail(f"loggia lists no new transcript:\n{screen}")
            else:
                time.sleep(0.1)
        return self._transcript

    def follow_next_transcript(self) -> None:
        """Makes `expect` look at the next transcript to appear, such as a fork."""
        self._transcript = None

    def start(self, *arguments: str) -> None:
        command = [self.harness.executable, *self.harness.arguments, *arguments]
        tmux_socket = self.scratch.root / f"tmux{len(self._terminals)}"
        self._terminals.append(Terminal(self.scratch, tmux_socket, command, self.environment))
        self.addCleanup(self.terminal.close)
        self.harness.wait_until_ready(self.terminal)

    def say(self, text: str) -> None:
        self.terminal.submit(text)

    def quit(self) -> None:
        self.say(self.harness.quit_command)
        self.terminal.wait_for_exit()

    def wait_for_permission_prompt(self) -> None:
        self.terminal.wait_for(self.harness.permission_text)

    def check_edit(self, prompt: str) -> None:
        """Sends a prompt that changes `sum(` to `max(` in cart.py, and checks who is credited."""
        file = self.scratch.project / "cart.py"
        self.say(prompt)
        deadline = time.monotonic() + TIMEOUT
        while not (edits := self.service.get(f"edits?path={file}")["edits"]):
            self.assertLess(time.monotonic(), deadline, self.terminal.screen())
            # This answers the harness if it asks for permission.
            self.terminal.press("Enter")
        [edit] = edits
        lines = [" def total(items):", "-    return sum(items)", "+    return max(items)"]
        self.assertEqual(edit["patch"].splitlines()[1:4], lines)
        self.assertEqual((edit["added"], edit["removed"]), (1, 1))
        by_hand, edited = self.service.blame(file)
        self.assertNotIn("session", by_hand)
        self.assertEqual(edited["session"], self.service.summaries()[0]["id"])
        self.assertEqual(edited["prompt"]["text"][:20], prompt[:20])

    def check_image(self) -> None:
        """Checks that the one entry with an image serves a PNG file, or a JPEG made from it."""
        path = f"transcripts/{self.transcript.id}/lines"
        [entry] = (line for line in self.service.get(path)["lines"] if line.get("images"))
        image = self.service.download(f"{path}/{entry['n']}/images/0")
        self.assertIn(image[:3], (b"\x89PN", b"\xff\xd8\xff"))

    def block_next_stop(self, reason: str) -> None:
        self.hooks.hold(self.harness.stop_event)
        self.hooks.release(self.harness.stop_event, {"decision": "block", "reason": reason})

    def expect(
        self,
        name: str,
        *entries: Entry,
        replies: int,
        state: str = "idle",
        inferred: bool = False,
        **fields: str,
    ) -> None:
        """Checks all that was added since the last call, apart from `system`/`context` entries.

        `replies` is how many more of the model's replies the tokens must cover. Other keywords
        are fields of the summary. The test goes on after a failure, so one run shows them all.
        """
        transcript = self.transcript
        may_be_inferred = state == "idle" and not self.harness.records_turn_end
        step = Step(entries, replies, state, None if may_be_inferred else inferred, fields)
        with self._check(name):
            if problems := transcript.advance(step):
                self.fail("\n".join(["", *problems]))

    @contextmanager
    def _check(self, name: str) -> Iterator[None]:
        with self.subTest(name):
            try:
                yield
            except AssertionError as error:
                error.add_note(f"The transcripts and the screen are in {self._save_files(name)}")
                raise

    def _save_files(self, name: str) -> Path:
        folder = Path(os.environ["LIVE_RESULTS"], self.id(), name.replace(" ", "-"))
        transcripts = self.harness.transcripts
        shutil.copytree(self.scratch.home / transcripts, folder / transcripts, dirs_exist_ok=True)
        shutil.copy(self.service.log, folder)
        if self._terminals:
            write(folder / "screen.txt", self.terminal.screen())
        return folder
