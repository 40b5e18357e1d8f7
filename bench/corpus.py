"""Test transcripts, which are generated from a fixed seed and reused between runs."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path


@dataclass(frozen=True)
class Session:
    id: str
    cwd: str
    path: Path
    needle: str = ""

    @staticmethod
    def new(config: Path, cwd: str) -> "Session":
        session_id = str(uuid.uuid4())
        folder = config / "projects" / cwd.replace("/", "-")
        folder.mkdir(parents=True, exist_ok=True)
        return Session(session_id, cwd, folder / f"{session_id}.jsonl")

    def append(self, *texts: str) -> None:
        with self.path.open("a") as file:
            file.writelines(json.dumps(self.prompt(text)) + "\n" for text in texts)

    def prompt(self, text: str) -> dict[str, object]:
        return {
            "type": "user", "uuid": str(uuid.uuid4()), "sessionId": self.id, "cwd": self.cwd,
            "timestamp": datetime.now(UTC).isoformat(),
            "message": {"role": "user", "content": text},
        }  # fmt: skip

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
    # This is the thousandth commonest word, which about one entry in a hundred has.
    uncommon_word: str = ""

    @property
    def session(self) -> Session:
        return self.sessions[0]

    def linked_into(self, folder: Path) -> "Config":
        """Returns a copy whose files may be deleted. They are hard links where that is possible."""
        is_same_disk = folder.stat().st_dev == self.path.stat().st_dev
        copy = os.link if is_same_disk else shutil.copy
        shutil.copytree(self.path / "projects", folder / "projects", copy_function=copy)
        moved = [replace(s, path=folder / s.path.relative_to(self.path)) for s in self.sessions]
        return Config(folder, moved)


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

    def month(self) -> Config:
        return self.one_turn_each(int(3000 * self.scale))

    def year(self) -> Config:
        """Returns the sessions of `month`, followed by nine times as many."""
        return self.one_turn_each(int(30_000 * self.scale))

    def one_turn_each(self, sessions: int) -> Config:
        return self.make(sessions, 0, "--per-directory", "100")

    def make(self, sessions: int, megabytes: float, *options: str) -> Config:
        folder = self.folder / f"{sessions}x{megabytes:g}mb"
        manifest = folder / "manifest.json"
        if not manifest.exists():
            print(f"making {folder}", file=sys.stderr)
            maker = Path(__file__).with_name("make_corpus.py")
            flags = ["--out", str(folder), "--sessions", str(sessions), "--mb", str(megabytes)]
            manifest.write_bytes(subprocess.check_output([sys.executable, maker, *flags, *options]))
        described = json.loads(manifest.read_text())
        made = described["sessions"]
        found = [Session(s["session_id"], s["cwd"], Path(s["path"]), s["needle"]) for s in made]
        # Warms the page cache.
        for session in found:
            with session.path.open("rb") as file:
                while file.read(1 << 20):
                    pass
        return Config(folder, found, described["words"]["medium"])
