"""Rows Q and R: what the number of sessions costs, and reports of usage."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from following import stream_delays_ms
from measure import median_of, milliseconds
from queries import ALL_TIME, Served, compare
from report import Row
from services import Bench, Service, stream_of

USAGE = f"/api/v1/usage?{ALL_TIME}"


def append_ms(served: Served) -> float:
    session = served.config.sessions[-1]
    with session.restored(), served.service.follow("/api/v1/changes"):
        delays = stream_delays_ms(served.service, stream_of(session), session, b"the end", 100)
    return statistics.median(delays)


def compare_nodes(few: Served, many: Served, label: str) -> Iterator[Row]:
    yield from compare("Q", few, many, label)
    work = f"Append to follower{label}, {len(many.config.sessions):,} sessions"
    beside = (f"{len(few.config.sessions):,} sessions", append_ms(few))
    yield Row("Q", work, "ms", append_ms(many), "<=", 2, beside)


def memory_and_idle(service: Service, size: str) -> Iterator[Row]:
    yield Row("Q", f"Peak memory, {size}", "MB", service.peak_megabytes(), "<=", 120)
    service.await_rest()
    yield Row("Q", f"Idle, {size}", "% of a core", service.idle_percent(60), "<=", 0.2)


def restart(bench: Bench, stopped: Served, size: str, flags: Sequence[str] = ()) -> Row:
    def once() -> float:
        with bench.loggia(stopped.config, home=stopped.service.home, flags=flags) as service:
            service.await_first_pass()
            return service.age_ms()

    return Row("Q", f"Restart to a complete list, {size}", "ms", median_of(5, once), "<=", 1000)


def from_files(bench: Bench) -> Iterator[Row]:
    month, year = bench.corpus.month(), bench.corpus.year()
    size = f"{len(year.sessions):,} sessions"
    with bench.indexed_loggia(year) as many:
        with bench.indexed_loggia(month) as few:
            many.await_rest()
            yield from compare_nodes(Served(few, month), Served(many, year), "")
        yield from memory_and_idle(many, size)
        many.get(USAGE)
        yield Row("R", f"Usage of everything, {size}", "ms", many.answer_ms(USAGE, 11), "<=", 100)
    yield restart(bench, Served(many, year), size)


def with_keep(bench: Bench) -> Iterator[Row]:
    """The older nine tenths of the files are deleted, as a harness does after a month."""
    served = []
    with ExitStack() as stack:
        for corpus in bench.corpus.month(), bench.corpus.year():
            config = corpus.linked_into(bench.new_home())
            service = stack.enter_context(bench.indexed_loggia(config, ["--keep"]))
            service.await_rest()
            for session in config.sessions[: len(config.sessions) * 9 // 10]:
                session.path.unlink()
            service.await_rest()
            assert service.json("/api/v1/overview")["total"] == len(config.sessions)
            served.append(Served(service, config))
        yield from compare_nodes(served[0], served[1], " with `--keep`")
        size = f"{len(config.sessions):,} sessions with `--keep`"
        yield from memory_and_idle(service, size)
    yield restart(bench, served[1], size, ["--keep"])


def many_sessions(bench: Bench) -> Iterator[Row]:
    yield from from_files(bench)
    yield from with_keep(bench)


def usage_from_cold(bench: Bench) -> Iterator[Row]:
    many = bench.corpus.many()

    def in_a_new_process() -> float:
        with bench.loggia(many) as service:
            service.await_first_pass()
            assert all(row["listPriceUsd"] for row in service.json(USAGE)["rows"])
            return service.age_ms()

    work = f"Start to the usage and cost of {len(many.sessions):,} files"
    took = median_of(5, in_a_new_process)
    if not bench.has_peer("ccusage"):
        yield Row("R", work, "ms", took)
        return
    peer = median_of(3, lambda: milliseconds(lambda: bench.ccusage(many)))
    yield Row("R", work, "ms", took, "<=", 1 / 3, ("ccusage", peer))


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"Q": many_sessions, "R": usage_from_cold}
