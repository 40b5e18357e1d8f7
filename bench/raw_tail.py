"""Rows A to D: the raw tail of a registered session."""

from collections.abc import Callable, Iterator

from corpus import Session
from measure import line_count_ms, median_of, milliseconds, requests_per_second
from report import Row
from services import TAIL, Bench, Service


def first_tail(bench: Bench) -> Iterator[Row]:
    large = bench.corpus.large()

    def in_a_new_process() -> float:
        with bench.loggia(large) as service:
            service.register(large.session)
            return milliseconds(lambda: service.get(TAIL))

    took, baseline = median_of(5, in_a_new_process), line_count_ms([large.session.path])
    yield Row("A", "First raw tail, large file", "ms", took, "<=", 1.5, ("`wc -l`", baseline))


def after_appends(service: Service, session: Session, runs: int) -> float:
    def once() -> float:
        session.append("one more " * 200)
        return milliseconds(lambda: service.get(TAIL))

    service.register(session)
    lines = service.json(TAIL)["totalLines"]
    with session.restored():
        took = median_of(runs, once)
        assert service.json(TAIL)["totalLines"] == lines + runs
    return took


def tail_after_an_append(bench: Bench) -> Iterator[Row]:
    large, small = bench.corpus.large(), bench.corpus.small()
    with bench.indexed_loggia(large) as service:
        took = after_appends(service, large.session, 500)
    with bench.indexed_loggia(small) as service:
        beside = ("10 MB file", after_appends(service, small.session, 500))
    work = "Raw tail after an append, large file"
    yield Row("B", work, "ms", took, "<=", 1.5, beside)
    if bench.has_peer("the-loop"):
        with bench.the_loop(large) as service:
            beside = ("the-loop", after_appends(service, large.session, 5))
        yield Row("B", work, "ms", took, "<=", 1 / 300, beside)


def tails_a_second(bench: Bench) -> Iterator[Row]:
    small = bench.corpus.small()
    with bench.indexed_loggia(small) as service:
        service.register(small.session)
        document = service.get(TAIL)
        rate = requests_per_second(service.url + TAIL, 16)
    with bench.nginx(document) as service:
        baseline = requests_per_second(service.url + "/document", 16)
    work = f"Raw tails of {len(document) // 1000} kB"
    yield Row("C", work, "/s", rate, ">=", 3 / 8, ("nginx", baseline))


def memory_for_everything(bench: Bench) -> Iterator[Row]:
    large = bench.corpus.large()
    with bench.loggia(large) as service:
        service.register(large.session)
        response = service.open(TAIL + "&tail=0")
        received = sum(len(piece) for piece in iter(lambda: response.read(1 << 20), b""))
        assert received >= large.session.path.stat().st_size
        peak = service.peak_megabytes()
    yield Row("D", "Peak memory for `tail=0`, large file", "MB", peak, "<=", 80)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "A": first_tail,
    "B": tail_after_an_append,
    "C": tails_a_second,
    "D": memory_for_everything,
}
