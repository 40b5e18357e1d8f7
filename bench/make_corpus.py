#!/usr/bin/env python3
"""Write a synthetic Claude Code config directory and print its JSON manifest.

All text is invented, and the same arguments give the same bytes. Sessions end on a
complete turn, so they run slightly over --mb (1 MB = 10**6 bytes). Each has one
`needle` word, in a user prompt near its middle, that occurs nowhere else.
"""

from __future__ import annotations

import argparse
import base64
import json
import os
import random
import re
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
CODE_LINES = (
    "fn {}_{}({}: &str) -> Result<()> {{",
    "    let {} = {}.{}()?;",
    '    log::debug!("{} {}: {{}}", {});',
    "\tif {}.{} != {} {{ return None; }}",
    "    // {} {} {}",
    "    self.{}.insert({}, {}.clone());",
    "src/{}/{}.rs: unused `{}`",
    "test {}::{}_{} ... ok",
)


class Text:
    """Invented words drawn with Zipf frequencies (s = 1), as prose or as code."""

    def __init__(self, rng: random.Random, size: int = 50_000) -> None:
        self.rng = rng
        words: dict[str, None] = {}  # a set that keeps its order
        while len(words) < size:
            length = 2 if len(words) < 500 else rng.randint(3, 4)
            words["".join(rng.choices(SYLLABLES, k=length))] = None
        self.ranked = list(words)
        # Repeating each word by its weight makes a draw one list lookup.
        self.table = [w for i, w in enumerate(words, 1) for _ in range(2 * size // i)]

    def words(self, count: int) -> list[str]:
        return self.rng.choices(self.table, k=count)

    def length(self, median: int, sigma: float, cap: int) -> int:
        return min(cap, 1 + int(median * self.rng.lognormvariate(0, sigma)))

    def prose(self, median_words: int) -> str:
        ending = self.rng.choice((".", ".", "?", " — ✓", " → é 語 🙂"))
        return " ".join(self.words(self.length(median_words, 1.0, 1500))) + ending

    def code(self, median_lines: int) -> str:
        count = self.length(median_lines, 1.35, 900)
        template = "\n".join(self.rng.choices(CODE_LINES, k=count))
        return template.format(*self.words(3 * count))

    def base64(self, size: int) -> str:
        return base64.b64encode(self.rng.randbytes(size)).decode()


class Session:
    """Appends turns to one transcript, keeping the uuid/parentUuid chain."""

    def __init__(self, text: Text, out: BinaryIO, sid: str, cwd: str, hour: float | None) -> None:
        self.text, self.rng, self.out, self.sid, self.cwd = text, text.rng, out, sid, cwd
        self.parent: str | None = None
        hour = self.rng.randrange(4000) if hour is None else hour
        self.clock = datetime(2026, 1, 1) + timedelta(hours=hour)
        self.lines = self.bytes = 0

    def write(self, record: Json) -> None:
        self.bytes += self.out.write(encode(record).encode() + b"\n")
        self.lines += 1

    def chained(self, kind: str, **fields: Any) -> None:
        own = new_uuid(self.rng)
        self.clock += timedelta(milliseconds=self.rng.randrange(50, 6000))
        self.write(
            {
                "parentUuid": self.parent,
                "isSidechain": False,
                **fields,
                "type": kind,
                "uuid": own,
                "timestamp": self.clock.isoformat(timespec="milliseconds") + "Z",
                "userType": "external",
                "entrypoint": "cli",
                "cwd": self.cwd,
                "sessionId": self.sid,
                "version": "2.1.98",
                "gitBranch": "main",
            }
        )
        self.parent = own

    def user(self, content: str | list[Json], **fields: Any) -> None:
        self.chained("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, blocks: list[Json], stop: str) -> None:
        """Writes one API message as a line per block, each with the same id and usage."""
        key, cached = self.rng.randbytes(12).hex(), self.rng.randrange(4000)
        counts = {
            "input_tokens": self.rng.randrange(1, 9),
            "cache_creation_input_tokens": cached,
            "cache_read_input_tokens": self.rng.randrange(150_000),
            "output_tokens": self.rng.randrange(20, 900),
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": cached},
        }
        usage = {**counts, "service_tier": "standard", "iterations": [counts]}
        for block in blocks:
            self.chained(
                "assistant",
                requestId=f"req_{key}",
                message={
                    "model": "claude-opus-4-6",
                    "id": f"msg_{key}",
                    "type": "message",
                    "role": "assistant",
                    "content": [block],
                    "stop_reason": stop,
                    "stop_sequence": None,
                    "usage": usage,
                },
            )

    def tool(self) -> tuple[str, Json, str, Json]:
        """Returns a tool's name, its input, its result, and the copy kept in toolUseResult."""
        text, roll = self.text, self.rng.random()
        path = "{}/src/{}/{}.rs".format(self.cwd, *text.words(2))
        if roll < 0.55:
            out = text.code(10)
            call = {"command": " ".join(text.words(12)), "description": text.prose(4)}
            return "Bash", call, out, {"stdout": out, "stderr": "", "interrupted": False}
        if roll < 0.80:
            body = text.code(45)
            rows = body.split("\n")
            shown = "\n".join(f"{n}\t{row}" for n, row in enumerate(rows, 1))
            file = {"filePath": path, "content": body, "numLines": len(rows), "startLine": 1}
            return "Read", {"file_path": path}, shown, {"type": "text", "file": file}
        old, new = text.code(7), text.code(14)
        call = {"file_path": path, "old_string": old, "new_string": new}
        copy = {"filePath": path, "oldString": old, "newString": new, "originalFile": text.code(30)}
        return "Edit", call, f"Updated {path}", copy

    def turn(self, suffix: str) -> None:
        rng, text = self.rng, self.text
        prompt: str | list[Json] = text.prose(20) + suffix
        if rng.random() < 0.01:  # a pasted screenshot (random bytes, not a real PNG)
            data = text.base64(rng.randrange(50_000, 300_000))
            source = {"type": "base64", "media_type": "image/png", "data": data}
            prompt = [{"type": "text", "text": prompt}, {"type": "image", "source": source}]
        self.user(prompt)
        snapshot: Json = {"messageId": self.parent, "trackedFileBackups": {}}
        self.write(
            {"type": "file-history-snapshot", "messageId": self.parent, "snapshot": snapshot}
        )
        self.chained("attachment", attachment={"type": "hook_success", "content": text.prose(80)})
        for _ in range(rng.randrange(16)):
            blocks: list[Json] = []
            if rng.random() < 0.3:
                signature = text.base64(text.length(700, 0.9, 12_000))
                blocks.append({"type": "thinking", "thinking": "", "signature": signature})
            if rng.random() < 0.35:
                blocks.append({"type": "text", "text": text.prose(12)})
            name, call, shown, copy = self.tool()
            use_id = f"toolu_{rng.randbytes(12).hex()}"
            blocks.append({"type": "tool_use", "id": use_id, "name": name, "input": call})
            self.assistant(blocks, "tool_use")
            result = {"tool_use_id": use_id, "type": "tool_result", "content": shown}
            self.user([result], toolUseResult=copy, sourceToolAssistantUUID=self.parent)
        self.assistant([{"type": "text", "text": text.prose(50)}], "end_turn")
        self.chained("system", subtype="turn_duration", durationMs=rng.randrange(400_000))


def new_uuid(rng: random.Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def write_session(text: Text, root: Path, cwd: str, size: int, hour: float | None) -> Json:
    sid = new_uuid(text.rng)
    path = root / "projects" / re.sub("[^A-Za-z0-9]", "-", cwd) / f"{sid}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    needle, planted = f"needle{sid[-12:]}", False
    with path.open("wb", buffering=1 << 20) as out:
        session = Session(text, out, sid, cwd, hour)
        while session.bytes < size or not planted:
            plant = not planted and session.bytes >= size // 2
            session.turn(f" {needle}" if plant else "")
            planted |= plant
    if hour is not None:
        for written in path, path.parent:
            os.utime(written, (session.clock.timestamp(),) * 2)
    return {
        "session_id": sid,
        "cwd": cwd,
        "path": str(path),
        "lines": session.lines,
        "bytes": session.bytes,
        "needle": needle,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="config directory to write")
    parser.add_argument("--sessions", type=int, default=1)
    parser.add_argument("--mb", type=float, default=10, help="megabytes per session")
    parser.add_argument(
        "--per-directory",
        type=int,
        help="start a session every ten minutes, and a new directory after this many",
    )
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    text, root, size = Text(random.Random(args.seed)), args.out.resolve(), int(args.mb * 1e6)
    sessions = []
    for n in range(args.sessions):
        project, hour = (n // args.per_directory, n / 6) if args.per_directory else (n % 20, None)
        sessions.append(write_session(text, root, f"/srv/demo/project{project}", size, hour))
    words = {"common": text.ranked[0], "medium": text.ranked[1000], "rare": text.ranked[-1]}
    print(json.dumps({"seed": args.seed, "words": words, "sessions": sessions}, indent=1))


if __name__ == "__main__":
    main()
