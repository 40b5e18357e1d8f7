"""Row N: pushing to PostgreSQL, what each entry costs there, and how fast it is queried."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from corpus import Config
from following import stream_delays_ms
from measure import milliseconds, percentile
from postgres import Postgres, postgres, programs
from queries import ALL_TIME, Served, compare, compare_route
from report import Row
from search import commonest_word
from services import Bench, Service

LIVE_ENTRIES = 500


def joining(gateway: Service, name: str) -> tuple[list[str], str]:
    added = gateway.json("/admin/orgs/default/workspaces", {"id": name, "push": True})
    return ["--join", gateway.url, "--workspace", name, "--all"], added["token"]


def costs(database: Postgres) -> dict[str, float]:
    return {
        "stored": database.bytes_in("archive%"),
        "in the search index": database.bytes_in("search%"),
        "in the audit log": database.bytes_in("events"),
        "written to the WAL": database.log_position(),
    }


def push(bench: Bench, gateway: Service, config: Config) -> Served:
    flags, token = joining(gateway, "bulk")
    env = {"HOME": str(bench.new_home()), "CLAUDE_CONFIG_DIR": str(config.path)}
    command = [str(bench.binary), "push", *flags]
    subprocess.run(command, env=env | {"LOGGIA_TOKEN": token}, check=True, capture_output=True)
    return Served(gateway, config, "/workspaces/bulk")


def searches(few: Served, many: Served) -> Iterator[Row]:
    session = few.config.session
    lines = f"{few.prefix}/transcripts/{session.id}/lines"
    words = {
        "a unique word": session.needle,
        "an uncommon word": few.config.uncommon_word,
        "the commonest word": commonest_word(few.service, lines),
    }
    for kind, word in words.items():
        row = compare_route("N", f"A search for {kind}", f"/search?q={word}", few, many)
        yield Row("N", row.work, "ms", row.value, "<=", 20)
        yield replace(row, target=1.2)


def queries(bench: Bench, many: Served) -> Iterator[Row]:
    """Compares the archive with one a tenth of its size, which is on a server of its own."""
    with postgres() as database, bench.gateway(database.url) as gateway:
        few = push(bench, gateway, bench.corpus.month())
        gateway.await_search_index(few.prefix)
        yield from searches(few, many)
        yield from compare("N", few, many)
    usage = f"{many.prefix}/usage?{ALL_TIME}"
    yield Row("N", "Usage of everything, the first time", "ms", many.service.answer_ms(usage, 1))
    yield Row("N", "Usage of everything, after that", "ms", many.service.answer_ms(usage, 5))


def in_bulk(bench: Bench, database: Postgres, gateway: Service) -> Iterator[Row]:
    year, before = bench.corpus.year(), costs(database)
    began = time.monotonic()
    served = push(bench, gateway, year)
    pushed = time.monotonic() - began
    entries = database.number("SELECT sum(entries) FROM archive_chunks")
    gateway.await_search_index(served.prefix)
    work = f"Pushing {len(year.sessions):,} sessions of {entries:,.0f} entries to PostgreSQL"
    yield Row("N", work, "entries/s", entries / pushed)
    yield Row("N", f"{work}, until searchable", "entries/s", entries / (time.monotonic() - began))
    quota = database.number("SELECT sum(bytes) FROM archive_workspaces")
    yield Row("N", "For each entry in bulk, counted to the quota", "bytes", quota / entries)
    for kind, after in costs(database).items():
        each, target = (after - before[kind]) / entries, 600 if "search" in kind else None
        yield Row("N", f"For each entry in bulk, {kind}", "bytes", each, "<=", target)
    terms = database.number("SELECT avg(pg_column_size(terms)) FROM search_docs")
    yield Row("N", "For each entry in bulk, its words alone", "bytes", terms)
    yield from queries(bench, served)


def long_sessions(bench: Bench) -> Row:
    many = bench.corpus.many()
    with postgres() as database, bench.gateway(database.url) as gateway:
        seconds = milliseconds(lambda: push(bench, gateway, many)) / 1000
        rate = database.number("SELECT sum(entries) FROM archive_chunks") / seconds
    work = f"Pushing {len(many.sessions):,} files of 1 MB to PostgreSQL"
    return Row("N", work, "entries/s", rate, ">=", 8400)


def live(bench: Bench, database: Postgres, first: Service, second: Service) -> Iterator[Row]:
    small, (flags, token) = bench.corpus.small(), joining(first, "live")
    with small.session.restored(), bench.loggia(small, flags=[*flags, "--push"], token=token):
        time.sleep(2)
        first.await_search_index("/workspaces/live")
        path, before = "/workspaces/live/transcript/stream", costs(database)
        delays = stream_delays_ms(second, path, small.session, b"the end", LIVE_ENTRIES)
        first.await_search_index("/workspaces/live")
    work = "Append to a follower on another replica"
    yield Row("N", f"{work}, median", "ms", statistics.median(delays))
    yield Row("N", f"{work}, p99", "ms", percentile(delays, 99), "<=", 100)
    for kind, after in costs(database).items():
        each = (after - before[kind]) / LIVE_ENTRIES
        yield Row("N", f"For each entry pushed alone, {kind}", "bytes", each)


def pushing(bench: Bench) -> Iterator[Row]:
    if not programs():
        print("row N needs PostgreSQL: apt-get install postgresql", file=sys.stderr)
        return
    yield long_sessions(bench)
    with postgres() as database, bench.gateway(database.url) as gateway:
        yield from in_bulk(bench, database, gateway)
        yield Row("N", "A replica's peak memory", "MB", gateway.peak_megabytes())
    # A new database, because vacuuming after the bulk push would hide what these entries add.
    with (
        postgres() as database,
        bench.gateway(database.url) as first,
        bench.gateway(database.url) as second,
    ):
        yield from live(bench, database, first, second)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"N": pushing}
