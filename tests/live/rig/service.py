"""Runs loggia on a scratch home folder, and reads its API."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request, urlopen

from .scratch import Scratch
from .script import Json


@dataclass(frozen=True)
class Service:
    url: str
    token: str
    binary: Path

    def blame(self, file: Path) -> list[Json]:
        command = [str(self.binary), "blame", "--json", "--url", self.url, str(file)]
        environment = {"HOME": str(file.parent), "LOGGIA_TOKEN": self.token}
        run = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return [json.loads(line) for line in run.stdout.splitlines()]

    def get(self, path: str) -> Json:
        headers = {"Authorization": f"Bearer {self.token}"}
        with urlopen(Request(f"{self.url}/api/v1/{path}", headers=headers), timeout=30) as response:
            body: Json = json.load(response)
        return body

    def summaries(self, query: str = "") -> list[Json]:
        return list(self.get(f"transcripts?{query}")["transcripts"])

    def with_subagents(self, query: str = "") -> Iterator[Json]:
        for summary in self.summaries(query):
            yield summary
            yield from self.with_subagents(f"parent={summary['id']}")


@contextmanager
def serve(binary: Path, scratch: Scratch, log: Path) -> Iterator[Service]:
    data = scratch.root / "data"
    command = [str(binary), "serve", "--listen", "127.0.0.1:0", "--data-dir", str(data)]
    environment = {"HOME": str(scratch.home)}
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True
        ) as process,
    ):
        try:
            assert process.stdout is not None
            announcement = process.stdout.readline()
            if not announcement.startswith("listening on "):
                raise RuntimeError(f"loggia did not start:\n{log.read_text()}")
            token = (data / "owner.token").read_text().strip()
            yield Service(announcement.split()[-1], token, binary)
        finally:
            process.terminate()
