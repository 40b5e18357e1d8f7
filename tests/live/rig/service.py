"""Runs loggia on a scratch home folder, and calls its API."""

import json
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from .scratch import Scratch
from .script import Json


class Service:
    def __init__(self, binary: Path, scratch: Scratch) -> None:
        self.binary = binary
        self.log = scratch.root / "loggia.log"
        self.environment = {"HOME": str(scratch.home)}
        self._data = scratch.data
        self._process: subprocess.Popen[str] | None = None

    def start(self, *flags: str) -> None:
        command = [str(self.binary), "serve", "--listen", "127.0.0.1:0", *flags]
        command += ["--data-dir", str(self._data)]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                command, env=self.environment, stdout=subprocess.PIPE, stderr=log, text=True
            )
        assert self._process.stdout is not None
        announcement = self._process.stdout.readline()
        if not announcement.startswith("listening on "):
            raise RuntimeError(f"loggia did not start:\n{self.log.read_text()}")
        self._url = announcement.split()[-1]
        self._token = (self._data / "owner.token").read_text().strip()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.communicate()
            self._process = None

    def run(self, *arguments: str, binary: Path | None = None) -> str:
        """Runs one of loggia's commands on the same data folder, and gives its output."""
        command = [str(binary or self.binary), *arguments, "--data-dir", str(self._data)]
        run = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if run.returncode != 0:
            raise RuntimeError(f"`loggia {arguments[0]}` failed:\n{run.stdout}{run.stderr}")
        return run.stdout

    def blame(self, file: Path) -> list[Json]:
        return [json.loads(line) for line in self.run("blame", "--json", str(file)).splitlines()]

    def get(self, path: str) -> Any:
        return json.loads(self.download(path))

    def download(self, path: str) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}"}
        request = Request(f"{self._url}/api/v1/{path}", headers=headers)
        with urlopen(request, timeout=30) as response:
            return bytes(response.read())

    def post(self, path: str, body: Json, token: str) -> int:
        """Gives the status of the response."""
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = Request(f"{self._url}/api/v1/{path}", json.dumps(body).encode(), headers)
        try:
            response = urlopen(request, timeout=30)
        except HTTPError as refusal:
            response = refusal
        with response:
            return int(response.status)

    def registered(self) -> list[tuple[str, str, str]]:
        """Gives the work item, session and status of each registration."""
        return [
            (row["ref"], row["harnessSessionId"], row["status"]) for row in self.get("sessions")
        ]

    def summaries(self, query: str = "") -> list[Json]:
        return list(self.get(f"transcripts?{query}")["transcripts"])

    def with_subagents(self, query: str = "") -> Iterator[Json]:
        for summary in self.summaries(query):
            yield summary
            yield from self.with_subagents(f"parent={summary['id']}")
