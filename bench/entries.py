"""Rows E to H: indexing, pages and polls."""

import statistics
import time
from collections.abc import Callable, Iterator

from measure import line_count_ms, median_of, requests_per_second
from report import Row
from services import Bench, Service, lines_of


def first_page(bench: Bench) -> Iterator[Row]:
    large = bench.corpus.large()

    def in_a_new_process() -> float:
        with bench.loggia(large) as service:
            assert service.json(lines_of(large.session) + "?limit=200")["lines"]
            return service.age_ms()

    took, baseline = median_of(5, in_a_new_process), line_count_ms([large.session.path])
    yield Row(
        "E", "Start to the first page, large file", "ms", took, "<=", 5, ("`wc -l`", baseline)
    )


def complete_list(service: Service, count: int) -> tuple[float, float]:
    """Returns the milliseconds from startup to the first response, and to a complete list."""
    service.get("/api/v1/transcripts?limit=1")
    answered = service.age_ms()
    service.await_first_pass()
    assert len(service.json("/api/v1/transcripts?limit=1000")["transcripts"]) == count
    return answered, service.age_ms()


def many_files(bench: Bench) -> Iterator[Row]:
    many = bench.corpus.many()
    count, firsts, restarts = len(many.sessions), [], []
    for _ in range(5):
        with bench.loggia(many) as service:
            firsts.append(complete_list(service, count))
        with bench.loggia(many, home=service.home) as service:
            restarts.append(complete_list(service, count)[1])
    answered, complete = map(statistics.median, zip(*firsts, strict=True))
    baseline = ("`wc -l`", line_count_ms(session.path for session in many.sessions))
    yield Row("F", f"Start to a list of {count:,} files", "ms", complete, "<=", 5, baseline)
    yield Row("F", "Start to the first answer", "ms", answered, "<=", 100)
    yield Row("F", "Restart to that list", "ms", statistics.median(restarts), "<=", 300)


def pages_a_second(bench: Bench) -> Iterator[Row]:
    small, work = bench.corpus.small(), "Pages of the last 200 entries"
    with bench.indexed_loggia(small) as service:
        path = lines_of(small.session) + "?limit=200"
        assert len(service.json(path)["lines"]) == 200
        rate = requests_per_second(service.url + path, 16, service.token)
    if not bench.has_peer("agentsview"):
        yield Row("G", work, "/s", rate)
        return
    with bench.agentsview(small) as service:
        path = f"/api/v1/sessions/{small.session.id}/messages?direction=desc&limit=200"
        while not service.json(path)["messages"]:
            time.sleep(0.2)
        peer = requests_per_second(service.url + path, 16)
    yield Row("G", work, "/s", rate, ">=", 13.5, ("agentsview", peer))


def empty_polls(bench: Bench) -> Iterator[Row]:
    large = bench.corpus.large()
    with bench.indexed_loggia(large) as service:
        path = lines_of(large.session)
        end = service.json(path + "?limit=1")["cursor"]
        rate = requests_per_second(f"{service.url}{path}?since={end}", 128, service.token)
        baseline = requests_per_second(service.url + "/api/v1/health", 128)
    yield Row(
        "H", "Empty polls, large file", "/s", rate, ">=", 1 / 4, ("the health route", baseline)
    )


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "E": first_page,
    "F": many_files,
    "G": pages_a_second,
    "H": empty_polls,
}
