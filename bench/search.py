"""Row L: search."""

import subprocess
import time
import urllib.parse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import median_of, megabytes, milliseconds
from report import Row
from services import Bench, Service, lines_of


def commonest_word(service: Service, lines: str) -> str:
    replies = service.json(f"{lines}?types=agent&limit=200")["lines"]
    words = Counter[str](word for entry in replies for word in entry["content"].split())
    return words.most_common(1)[0][0]


def absent_expression(service: Service, file: Path) -> Row:
    expression = r"quokka_\d+"
    path = f"/api/v1/search?match=regex&q={urllib.parse.quote(expression)}"
    answer = service.json(path)
    assert not answer["hits"] and "next" not in answer
    scan = ["rg", "--count", expression, str(file)]
    baseline = median_of(5, lambda: milliseconds(lambda: subprocess.run(scan, check=False)))
    work = "A regular expression with no hit, large file"
    return Row("L", work, "ms", service.answer_ms(path, 5), "<=", 5, ("ripgrep", baseline))


def search(bench: Bench) -> Iterator[Row]:
    large = bench.corpus.large()
    unique = f"/api/v1/search?q={large.session.needle}"
    with bench.loggia(large) as service:
        service.await_search_index()
        ready = service.age_ms() / 1000
        common = f"/api/v1/search?q={commonest_word(service, lines_of(large.session))}"
        for work, path, hits in (
            ("A unique word", unique, 1),
            ("The start of a unique word", f"{unique[:-1]}&match=prefix", 1),
            ("The start of the commonest word", f"{common[:-1]}&match=prefix", 20),
            ("The commonest word", common, 20),
        ):
            assert len(service.json(path)["hits"]) == hits
            took = service.answer_ms(path, 21)
            yield Row("L", f"{work}, large file", "ms", took, "<=", 6.8)
        scan = ["rg", "--count", large.session.needle, str(large.session.path)]
        baseline = median_of(5, lambda: milliseconds(lambda: subprocess.check_output(scan)))
        once = service.answer_ms(unique, 21)
        yield Row("L", "A unique word, large file", "ms", once, beside=("ripgrep", baseline))
        yield absent_expression(service, large.session.path)
    size = megabytes((service.home / "data").glob("search.db*"))
    if not bench.has_peer("agentsview"):
        yield Row("L", "Start to a ready index", "s", ready)
        yield Row("L", "The index", "MB", size)
        return
    with bench.agentsview(large) as peer:
        while large.session.needle not in str(peer.json(unique).get("results")):
            time.sleep(0.5)
        peer_ready = peer.age_ms() / 1000
        peer_common = peer.answer_ms(common, 5)
    peer_size = megabytes((peer.home / "data").rglob("*"))
    yield Row("L", "The commonest word, large file", "ms", took, beside=("agentsview", peer_common))
    yield Row("L", "Start to a ready index", "s", ready, "<=", 1 / 4, ("agentsview", peer_ready))
    yield Row("L", "The index", "MB", size, "<=", 1 / 4, ("agentsview", peer_size))


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"L": search}
