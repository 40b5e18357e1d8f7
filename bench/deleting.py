"""Rows U and V: what deleting transcripts costs the search index and a feed."""

import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from corpus import Config, Session
from measure import medians_in_turn, megabytes
from report import Row
from services import Bench

DIRECTORY = "/srv/demo/live"


@dataclass(frozen=True)
class Deletion:
    seconds_to_new_word: float
    processor_seconds: float
    index_before: float
    index_after: float


def delete_everything(bench: Bench, config: Config) -> Deletion:
    doomed = list((config.path / "projects").iterdir())
    survivor = Session.new(config.path, DIRECTORY)
    survivor.append("hello")
    with bench.indexed_loggia(config) as service:
        service.await_rest()
        data = service.home / "data"
        size, used = megabytes(data.glob("search.db*")), service.processor_seconds()
        for folder in doomed:
            shutil.rmtree(folder)
        # Words keep arriving while the deletion is worked off, and the slowest one counts.
        delays = []
        for n in range(5):
            began = time.monotonic()
            survivor.append(f"quokka{n}")
            while not service.json(f"/api/v1/search?q=quokka{n}")["hits"]:
                time.sleep(0.05)
            delays.append(time.monotonic() - began)
            time.sleep(0.5)
        service.await_rest()
        assert service.json("/api/v1/overview")["total"] == 1
        used = service.processor_seconds() - used
        return Deletion(max(delays), used, size, megabytes(data.glob("search.db*")))


def one_long_session(bench: Bench, entries: int) -> Config:
    home = bench.new_home()
    session = Session.new(home, "/srv/demo/long")
    session.append(*(f"prompt number {n} of many" for n in range(entries)))
    return Config(home, [session])


def deletion_rows(work: str, tenth: Deletion, whole: Deletion) -> Iterator[Row]:
    yield Row("U", f"{work}, until a new word is found", "s", whole.seconds_to_new_word, "<=", 2)
    beside = ("a tenth as many", tenth.processor_seconds)
    yield Row("U", f"{work}, processor time", "s", whole.processor_seconds, "<=", 15, beside)
    beside = ("before", whole.index_before)
    yield Row("U", f"{work}, the search index", "MB", whole.index_after, "<=", 0.1, beside)


def deleting(bench: Bench) -> Iterator[Row]:
    count = int(1_000_000 * bench.corpus.scale)
    tenth, whole = (
        delete_everything(bench, one_long_session(bench, n)) for n in (count // 10, count)
    )
    yield from deletion_rows(f"Deleting {count:,} entries", tenth, whole)
    corpora = bench.corpus.month(), bench.corpus.year()
    tenth, whole = (delete_everything(bench, c.linked_into(bench.new_home())) for c in corpora)
    yield from deletion_rows(f"Deleting {len(corpora[1].sessions):,} sessions", tenth, whole)


def feed_over_deleted_spans(bench: Bench) -> Iterator[Row]:
    count, home = int(8000 * max(bench.corpus.scale, 0.125)), bench.new_home()
    sessions = [Session.new(home, DIRECTORY) for _ in range(count + 1)]
    with bench.indexed_loggia(Config(home, sessions)) as service:
        add = [str(bench.binary), "workspace", "add", "live", "--cwd", DIRECTORY]
        env = {"HOME": str(service.home), "LOGGIA_DATA_DIR": str(service.home / "data")}
        subprocess.run(add, env=env, check=True, capture_output=True)
        feed = "/workspaces/live/transcript?since="
        service.get(f"{feed}0")
        for written, session in enumerate(sessions, 1):
            session.append("hello")
            while written >= count and service.json(f"{feed}{written}")["total"] < written:
                time.sleep(0.1)
        for session in sessions[:-1]:
            session.path.unlink()
        while service.json("/api/v1/overview")["total"] > 1:
            time.sleep(0.1)
        time.sleep(3)
        service.await_rest()
        assert len(service.json(f"{feed}0")["lines"]) == 1
        over_gap, empty = medians_in_turn(
            51, lambda: service.get(f"{feed}0"), lambda: service.get(f"{feed}{count + 1}")
        )
    with closing(sqlite3.connect(service.home / "data" / "loggia.db")) as database:
        (spans,) = database.execute("SELECT count(*) FROM feed_spans").fetchone()
    work = f"A feed's page over {count:,} deleted spans"
    yield Row("V", work, "ms", over_gap, "<=", 10, ("an empty poll", empty))
    yield Row("V", f"{work}, spans still stored", "", spans, "<=", 1000)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"U": deleting, "V": feed_over_deleted_spans}
