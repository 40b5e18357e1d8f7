"""Row M: reading pages of entries through a gateway."""

import itertools
from collections.abc import Callable, Iterator

from measure import median_of, milliseconds
from report import Row
from services import Bench, Service

PAGE = "/transcript?limit=200"


def add_workspace(gateway: Service, name: str) -> str:
    return str(gateway.json("/admin/orgs/default/workspaces", {"id": name})["token"])


def through_a_gateway(bench: Bench) -> Iterator[Row]:
    count = int(1000 * bench.corpus.scale)
    with bench.gateway() as gateway:
        admin, token = gateway.token, add_workspace(gateway, "w0")
        flags = ["--join", gateway.url, "--workspace", "w0", "--all"]
        with bench.loggia(bench.corpus.small(), flags=flags, token=token) as node:
            node.await_search_index()
            # Register the same node as the server of every other workspace.
            for n in range(1, count):
                gateway.token = add_workspace(gateway, f"w{n}")
                where = {"url": node.url, "readKey": token, "protocol": 1}
                gateway.json("/registry/register", {"id": f"w{n}"} | where)
                gateway.token = admin
            node.token = token
            paths = itertools.cycle(f"/workspaces/w{n}{PAGE}" for n in range(count))
            with gateway.follow("/api/v1/changes"):
                direct = node.answer_ms(PAGE, 3000)
                proxied = median_of(3000, lambda: milliseconds(lambda: gateway.get(next(paths))))
                everything = "/api/v1/transcripts?limit=1000"
                listed = gateway.answer_ms(everything, 5)
                assert len(gateway.json(everything)["transcripts"]) == count
            peak = gateway.peak_megabytes()
    work = f"A page through a gateway of {count:,} workspaces"
    yield Row("M", work, "ms", proxied, beside=("the node itself", direct))
    yield Row("M", f"{work}, time added", "ms", proxied - direct, "<=", 2)
    yield Row("M", "A list across them all", "ms", listed)
    yield Row("M", "The gateway's peak memory, following them all", "MB", peak)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"M": through_a_gateway}
