"""The folder that holds everything that one test creates."""

import base64
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

# This is a PNG image of 8 by 8 red pixels.
IMAGE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEk"
    "lEQVR4nGP4z8CAFWEXHbQSACj/P8Fu7N9hAAAAAElFTkSuQmCC"
)


def write(path: Path, content: object) -> None:
    """Writes text, or anything else as JSON. It renames, so no reader sees half of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(path.name + ".part")
    part.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    part.rename(path)


@dataclass(frozen=True)
class Scratch:
    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def project(self) -> Path:
        return self.home / "shop"

    @property
    def data(self) -> Path:
        return self.root / "data"

    def create(self) -> None:
        (self.root / "tmp").mkdir(mode=0o700)
        write(self.project / "cart.py", "def total(items):\n    return sum(items)\n")
        (self.project / "logo.png").write_bytes(IMAGE)
        subprocess.run(["git", "init", "-q", self.project], env=self.environment(), check=True)

    def environment(self) -> dict[str, str]:
        """Gives a whole environment, so that a harness can find none of the user's own files."""
        return {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "TMPDIR": str(self.root / "tmp"),
            "XDG_RUNTIME_DIR": str(self.root / "tmp"),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }
