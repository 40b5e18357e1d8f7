#!/usr/bin/env python3
"""Checks that a built loggia works: it lists, serves, follows and searches a transcript, and
carries on after a restart, and reads a harness's database.

Give a wheel, which is installed in a new virtual environment, or else the command that runs a
binary, such as `wine loggia.exe`. loggia gets a scratch home folder and an empty environment.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import urllib.parse
import urllib.request
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SESSION = "0f1c2d3e-0000-4000-8000-000000000001"
WORK_ITEM = "github:octo/shop#35"
DATABASE = Path(__file__).resolve().parent.parent / "tests/fixtures/opencode/2.2.5/opencode.db"
# A command that is emulated can be slow, so only a hang reaches this.
TIMEOUT_SECONDS = 120


class Installation:
    """A loggia command with a home folder that holds one transcript."""

    def __init__(self, command: list[str], home: Path) -> None:
        self.command = command
        self.home = home
        self.transcript = home / ".claude" / "projects" / "-shop" / f"{SESSION}.jsonl"
        self.transcript.parent.mkdir(parents=True)
        self.environment = {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "CLAUDE_CONFIG_DIR": ".claude",
            "XDG_DATA_HOME": "share",
            "LOGGIA_DATA_DIR": "data",
            "LOGGIA_LISTEN": "127.0.0.1:0",
        }
        for name in ("SYSTEMROOT", "TEMP", "WINEPREFIX", "WINEDEBUG"):
            if name in os.environ:
                self.environment[name] = os.environ[name]

    def run(self, *arguments: str) -> str:
        return subprocess.check_output(
            [*self.command, *arguments],
            env=self.environment,
            cwd=self.home,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def write_prompt(self, text: str) -> None:
        record = {"type": "user", "uuid": text, "cwd": "/shop", "message": {"content": text}}
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def get(self, path: str) -> Any:
        url = json.loads((self.home / "data" / "service.json").read_text())["url"]
        token = (self.home / "data" / "owner.token").read_text().strip()
        request = urllib.request.Request(url + path, headers={"Authorization": f"Bearer {token}"})
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=TIMEOUT_SECONDS) as response:
            return json.load(response)

    def page_after(self, page: Any) -> Any:
        position = f"since={page['cursor']}&epoch={page['epoch']}"
        return self.get(f"/api/v1/transcripts/{SESSION}/lines?{position}&wait=30")


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise SystemExit(f"{what}: expected {expected!r}, got {actual!r}")
    print(f"ok: {what}", flush=True)


def contents(page: Any) -> list[str]:
    return [entry["content"] for entry in page["lines"]]


def check(loggia: Installation) -> None:
    loggia.write_prompt("first")
    expect("ls starts a node", json.loads(loggia.run("ls", "--json"))["id"], SESSION)
    expect("search", json.loads(loggia.run("search", "--json", "first"))["session"], SESSION)

    loggia.run("register", WORK_ITEM, "--session", SESSION)
    tail = loggia.get(f"/api/v1/sessions/transcript?ref={urllib.parse.quote(WORK_ITEM)}")
    expect("raw tail", [record["uuid"] for record in tail["entries"]], ["first"])

    page = loggia.get(f"/api/v1/transcripts/{SESSION}/lines")
    with ThreadPoolExecutor() as threads:
        follower = threads.submit(loggia.page_after, page)
        # This command gives the follower the time to start waiting.
        loggia.run("status")
        loggia.write_prompt("second")
        page = follower.result()
    expect("following", contents(page), ["second"])

    loggia.run("stop")
    loggia.write_prompt("third")
    loggia.run("start")
    page = loggia.page_after(page)
    expect("a position holds after a restart", (contents(page), page["reset"]), (["third"], False))

    loggia.run("stop")
    folder = loggia.home / "share" / "opencode"
    folder.mkdir(parents=True)
    shutil.copy(DATABASE, folder)
    listed = loggia.run("ls", "--json", "--runtime", "opencode").splitlines()
    expect("a harness's database is read", len(listed), 2)


def install_wheel(wheel: str, folder: Path) -> list[str]:
    venv.create(folder, with_pip=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    install = ["-m", "pip", "install", "--quiet", "--no-index", wheel]
    subprocess.run([programs / "python", *install], check=True)
    return [str(programs / "loggia")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="its paths must be absolute")
    command = parser.parse_args().command
    if not command:
        parser.error("give a wheel or a command")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if command[0].endswith(".whl"):
            command = install_wheel(command[0], Path(scratch) / "venv")
        loggia = Installation(command, Path(scratch) / "home")
        try:
            check(loggia)
        finally:
            loggia.run("stop")


if __name__ == "__main__":
    main()
