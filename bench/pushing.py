"""Row N: pushing to PostgreSQL, and what each entry costs there."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from following import stream_delays_ms
from measure import percentile
from postgres import Postgres, postgres, programs
from report import Row
from search import commonest_word
from services import Bench, Service

LIVE_ENTRIES = 500


def joining(gateway: Service, name: str) -> tuple[list[str], str]:
    added = gateway.json("/admin/orgs/default/workspaces", {"id": name, "push": True})
    return ["--join", gateway.url, "--workspace", name, "--all"], added["token"]


def await_index(gateway: Service, name: str) -> None:
    while gateway.json(f"/workspaces/{name}/search?q=nothing")["indexing"]:
        time.sleep(0.5)


def costs(database: Postgres) -> dict[str, float]:
    return {
        "stored": database.bytes_in("archive%"),
        "in the search index": database.bytes_in("search%"),
        "in the audit log": database.bytes_in("events"),
        "written to the WAL": database.log_position(),
    }


def in_bulk(bench: Bench, database: Postgres, gateway: Service) -> Iterator[Row]:
    many, (flags, token) = bench.corpus.many(), joining(gateway, "bulk")
    env = {"HOME": str(bench.new_home()), "CLAUDE_CONFIG_DIR": str(many.path)}
    command, before = [str(bench.binary), "push", *flags], costs(database)
    began = time.monotonic()
    subprocess.run(command, env=env | {"LOGGIA_TOKEN": token}, check=True, capture_output=True)
    pushed = time.monotonic() - began
    entries = database.number("SELECT sum(entries) FROM archive_chunks")
    await_index(gateway, "bulk")
    work = f"Pushing {len(many.sessions):,} files to PostgreSQL"
    yield Row("N", work, "entries/s", entries / pushed, ">=", 5000)
    yield Row("N", f"{work}, until searchable", "entries/s", entries / (time.monotonic() - began))
    common = commonest_word(gateway, f"/workspaces/bulk/transcripts/{many.session.id}/lines")
    for word, query in (("A unique", many.session.needle), ("The commonest", common)):
        path = f"/workspaces/bulk/search?q={query}"
        yield Row("N", f"{word} word among them", "ms", gateway.answer_ms(path, 11))
    quota = database.number("SELECT sum(bytes) FROM archive_workspaces")
    yield Row("N", "For each entry in bulk, counted to the quota", "bytes", quota / entries)
    for kind, after in costs(database).items():
        yield Row("N", f"For each entry in bulk, {kind}", "bytes", (after - before[kind]) / entries)


def live(bench: Bench, database: Postgres, first: Service, second: Service) -> Iterator[Row]:
    small, (flags, token) = bench.corpus.small(), joining(first, "live")
    with small.session.restored(), bench.loggia(small, flags=[*flags, "--push"], token=token):
        time.sleep(2)
        await_index(first, "live")
        path, before = "/workspaces/live/transcript/stream", costs(database)
        delays = stream_delays_ms(second, path, small.session, b"the end", LIVE_ENTRIES)
        await_index(first, "live")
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
    with (
        postgres() as database,
        bench.gateway(database.url) as first,
        bench.gateway(database.url) as second,
    ):
        yield from in_bulk(bench, database, first)
        yield from live(bench, database, first, second)
        yield Row("N", "A replica's peak memory", "MB", first.peak_megabytes())


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"N": pushing}
