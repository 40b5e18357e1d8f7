"""Test transcripts, which are generated from a fixed seed and reused between runs."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path


@dataclass(frozen=True)
class Session:
    id: str
    cwd: str
    path: Path
    needle: str = ""

    def append(self, text: str) -> None:
        record = {
            "type": "user", "uuid": str(uuid.uuid4()), "sessionId": self.id, "cwd": self.cwd,
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": "user", "content": text},
        }  # fmt: skip
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Removes anything appended inside the block, so that every run reads the same bytes."""
        size = self.path.stat().st_size
        try:
            yield
        finally:
            os.truncate(self.path, size)


@dataclass(frozen=True)
class Config:
    """A generated folder that is used in place of ~/.claude."""

    path: Path
    sessions: list[Session]

    @property
    def session(self) -> Session:
        return self.sessions[0]


@dataclass(frozen=True)
class Corpus:
    folder: Path
    scale: float

    def small(self) -> Config:
        return self.make(1, 10)

    def large(self) -> Config:
        return self.make(1, 1000 * self.scale)

    def many(self) -> Config:
        return self.make(int(1000 * self.scale), 1)

    def make(self, sessions: int, megabytes: float) -> Config:
        folder = self.folder / f"{sessions}x{megabytes:g}mb"
        manifest = folder / "manifest.json"
        if not manifest.exists():
            print(f"making {folder}", file=sys.stderr)
            maker = Path(__file__).with_name("make_corpus.py")
            flags = ["--out", str(folder), "--sessions", str(sessions), "--mb", str(megabytes)]
            manifest.write_bytes(subprocess.check_output([sys.executable, maker, *flags]))
        made = json.loads(manifest.read_text())["sessions"]
        found = [Session(s["session_id"], s["cwd"], Path(s["path"]), s["needle"]) for s in made]
        # Warms the page cache.
        subprocess.run(["wc", "-l", *(s.path for s in found)], check=True, capture_output=True)
        return Config(folder, found)
