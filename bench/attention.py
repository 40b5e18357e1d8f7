"""Row S: what a hook costs a harness, and how soon a prompt shows as waiting."""

import json
import select
import statistics
import subprocess
import time
from collections.abc import Iterator

from measure import median_of, milliseconds
from report import Row
from services import Bench

RUNS = 100
# A stream sends at most ten rounds of changes a second, so each prompt comes after a pause.
PAUSE = 0.15


def hooks(bench: Bench) -> Iterator[Row]:
    config = bench.corpus.small()
    session = config.session
    with session.restored(), bench.indexed_loggia(config) as service:
        session.append("Now run the tests.")
        environment = {"HOME": str(service.home), "LOGGIA_DATA_DIR": str(service.home / "data")}

        def run(argument: str, payload: object = None) -> None:
            command, text = [str(bench.binary), argument], json.dumps(payload).encode()
            done = subprocess.run(command, env=environment, input=text, capture_output=True)
            if done.returncode or done.stderr:
                raise RuntimeError(f"loggia {argument}: {done.stderr!r}")

        def hook(event: str) -> None:
            call = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
            run("hook", {"session_id": session.id, "hook_event_name": event, **call})

        hook_ms, delays = [], []
        with service.follow("/api/v1/changes") as stream:
            for _ in range(RUNS):
                hook("PostToolUse")
                while select.select([stream], [], [], PAUSE)[0]:
                    stream.recv(1 << 20)
                began, received = time.perf_counter(), b""
                hook_ms.append(milliseconds(lambda: hook("PermissionRequest")))
                while b'"state":"waiting"' not in received:
                    received += stream.recv(1 << 20)
                delays.append((time.perf_counter() - began) * 1000)

        def version_ms() -> float:
            time.sleep(PAUSE)
            return milliseconds(lambda: run("--version"))

        baseline = ("`loggia --version`", median_of(RUNS, version_ms))
    yield Row("S", "A hook for a prompt", "ms", statistics.median(hook_ms), "<=", 3, baseline)
    yield Row("S", "From a prompt's hook to `waiting`", "ms", statistics.median(delays), "<=", 50)


ROWS = {"S": hooks}
