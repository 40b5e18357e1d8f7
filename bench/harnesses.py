"""Rows P and T: each other harness's indexing time per byte, and the following of a database."""

import random
import select
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from corpus import Config
from dialects import DIALECTS, translated
from report import Row
from services import Bench
from stores import STORES, TIME, add_opencode_session, make_once, paired_steps, recorded_database

# Some harnesses keep a session in one document, of which loggia reads at most 128 MiB.
MEGABYTES = 100


def first_passes(bench: Bench) -> Iterator[Row]:
    source = bench.corpus.make(1, MEGABYTES * bench.corpus.scale)

    def first_pass_ms(config: Config, *flags: str) -> float:
        with bench.loggia(config, flags=flags) as service:
            while service.json("/api/v1/transcripts?limit=1")["indexing"]:
                time.sleep(0.002)
            return service.age_ms()

    def conversation_gigabytes(config: Config, *flags: str) -> float:
        """Measures the entries, since harnesses store very different amounts around them."""
        with bench.loggia(config, flags=flags) as service:
            service.await_first_pass()
            listed = service.json("/api/v1/transcripts")["transcripts"]
            longest = max(listed, key=lambda summary: int(summary["total"]))
            assert longest["total"] > 100
            return len(service.get(longest["href"] + "/export?format=jsonl")) / 1e9

    source_gigabytes = conversation_gigabytes(source)
    for runtime in [*DIALECTS, *STORES]:
        root = source.path / runtime
        if runtime in STORES:
            make_once(root, partial(STORES[runtime], paired_steps(source.session.path)))
        else:
            translated(source.session.path, runtime, root)
        converted, flags = Config(root, []), ("--root", f"{runtime}={root}")
        gigabytes = conversation_gigabytes(converted, *flags)
        # Alternate the two, so that a temporary slowdown of the machine affects both equally.
        pairs = [
            (first_pass_ms(converted, *flags) / gigabytes, first_pass_ms(source) / source_gigabytes)
            for _ in range(5)
        ]
        took, baseline = map(statistics.median, zip(*pairs, strict=True))
        yield Row("P", f"First pass, {runtime}", "ms/GB", took, "<=", 2, ("claude-code", baseline))


def opencode_root(bench: Bench, megabytes: int) -> Path:
    """Makes a database of about this size, from sessions of 1 MB each."""
    conversation = list(paired_steps(bench.corpus.make(1, 1).session.path))

    def write(root: Path) -> None:
        with recorded_database("opencode/2.2.5/opencode.db", root / "opencode.db") as database:
            count = 0
            while database.execute("PRAGMA page_count").fetchone()[0] * 4096 < megabytes * 1e6:
                add_opencode_session(database, f"ses_{count}", iter(conversation))
                count += 1

    root = bench.corpus.folder / f"opencode-{megabytes}mb"
    make_once(root, write)
    return root


def commit_delays_ms(bench: Bench, root: Path) -> list[float]:
    """Commits prompts as OpenCode does, and times how long a follower takes to receive each."""
    add = "INSERT INTO session_message VALUES (?1, 'ses_0', 'user', ?1, ?2, ?2, ?3)"
    count = "UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = 'ses_0'"
    first, delays, pause = 1_000_000, [], random.Random(1)
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        database.execute("PRAGMA synchronous = NORMAL")
        with database:
            database.execute(
                "DELETE FROM session_message WHERE session_id = 'ses_0' AND seq >= ?", [first]
            )
        with bench.loggia(Config(root, []), flags=("--root", f"opencode={root}")) as service:
            service.await_search_index()
            stream = service.follow("/api/v1/transcripts/ses_0/stream")
            while select.select([stream], [], [], 5)[0]:
                stream.recv(1 << 20)
            for number in range(first, first + 400):
                time.sleep(pause.uniform(0.01, 0.04))
                began, received = time.perf_counter(), b""
                with database:
                    database.execute(
                        add, [number, TIME, f'{{"text":"{"one more " * 200}the end"}}']
                    )
                    database.execute(count)
                while b"the end" not in received:
                    received += stream.recv(1 << 20)
                delays.append((time.perf_counter() - began) * 1000)
    return delays


def commit_to_follower(bench: Bench) -> Iterator[Row]:
    sizes = 10, int(1000 * bench.corpus.scale)
    small, large = (
        statistics.median(commit_delays_ms(bench, opencode_root(bench, size))) for size in sizes
    )
    work = "Commit to follower, large OpenCode database, median"
    yield Row("T", work, "ms", large, "<=", 10)
    yield Row("T", work, "ms", large, "<=", 1.5, ("10 MB", small))


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"P": first_passes, "T": commit_to_follower}
