"""Compares the queries that span sessions, between few sessions and ten times as many."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from corpus import Config
from measure import medians_in_turn
from report import Row
from search import commonest_word
from services import Service

ALL_TIME = "from=2020-01-01T00:00:00Z&to=2100-01-01T00:00:00Z"


@dataclass(frozen=True)
class Served:
    """Some sessions, and the path under which a service has their routes."""

    service: Service
    config: Config
    prefix: str = "/api/v1"

    def get(self, route: str) -> bytes:
        return self.service.get(self.prefix + route)


def routes(few: Served) -> dict[str, str]:
    """Returns routes that have as many results among the few sessions as among the many."""
    session, prefix = few.config.session, few.prefix
    directory = quote(session.cwd)
    word = commonest_word(few.service, f"{prefix}/transcripts/{session.id}/lines")
    edited = few.service.json(f"{prefix}/edits?path={directory}&limit=1")["edits"][0]["path"]
    return {
        "A list": "/transcripts?limit=50",
        "A list by state": "/transcripts?limit=50&state=waiting,stuck",
        "A list by harness": "/transcripts?limit=50&runtime=codex",
        "A list by directory": f"/transcripts?limit=50&cwd={directory}",
        "A list by project": f"/transcripts?limit=50&project={directory}",
        "A list by a word": f"/transcripts?limit=50&q={session.id[:8]}",
        "The overview": "/overview",
        "A search in one directory": f"/search?q={word}&cwd={directory}",
        "Usage in one directory": f"/usage?{ALL_TIME}&cwd={directory}",
        "A file's edits": f"/edits?path={quote(edited)}",
    }


def compare(letter: str, few: Served, many: Served, label: str = "") -> Iterator[Row]:
    for work, route in routes(few).items():
        yield compare_route(letter, f"{work}{label}", route, few, many)


def compare_route(letter: str, work: str, route: str, few: Served, many: Served) -> Row:
    among_few, among_many = medians_in_turn(51, lambda: few.get(route), lambda: many.get(route))
    beside = (f"{len(few.config.sessions):,} sessions", among_few)
    work = f"{work}, {len(many.config.sessions):,} sessions"
    return Row(letter, work, "ms", among_many, "<=", 2, beside)
