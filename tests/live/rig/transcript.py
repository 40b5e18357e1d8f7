"""Follows one transcript through a test, and compares what loggia serves with what is expected."""

import time
from dataclasses import dataclass
from itertools import zip_longest

from .apis import CACHED, INPUT, OUTPUT
from .entries import Entry, text_matches
from .script import Json
from .service import Service

TIMEOUT = 30
# An expectation must hold for this many seconds, so that a wrong entry that comes late is seen.
SETTLE = 1


@dataclass(frozen=True)
class Step:
    """What one step of a test adds to a transcript, and how it leaves the summary."""

    entries: tuple[Entry, ...]
    replies: int
    state: str
    inferred: bool | None  # None accepts either value.
    fields: dict[str, str]


class Transcript:
    def __init__(self, service: Service, id: str) -> None:
        self.id = id
        self._service = service
        self._cursor = 0
        self._replies = 0
        self._epoch = ""

    def advance(self, step: Step) -> list[str]:
        """Waits for the step to show, and returns what is still wrong when the time is up."""
        self._replies += step.replies
        deadline = time.monotonic() + TIMEOUT
        right_since = None
        while True:
            page = self._service.get(f"transcripts/{self.id}/lines?since={self._cursor}")
            summary = self._service.get(f"transcripts/{self.id}")
            problems = self._entry_problems(step, page) + self._summary_problems(step, summary)
            now = time.monotonic()
            right_since = None if problems else right_since or now
            if (now > deadline) if right_since is None else (now > right_since + SETTLE):
                break
            time.sleep(0.1)
        if self._epoch not in ("", page["epoch"]):
            problems.append("The epoch changed, although the harness only added to the session.")
        # The next step starts after these entries even if they were wrong, to be judged alone.
        self._cursor, self._epoch = page["cursor"], page["epoch"]
        return problems

    def _entry_problems(self, step: Step, page: Json) -> list[str]:
        served = [Entry.from_json(line) for line in page["lines"] if line.get("kind") != "context"]
        if all(a and b and a.matches(b) for a, b in zip_longest(step.entries, served)):
            return []
        return [
            "Expected these entries:",
            *(f"    {entry}" for entry in step.entries),
            "but loggia served these:",
            *(f"    {entry}" for entry in served),
        ]

    def _summary_problems(self, step: Step, summary: Json) -> list[str]:
        problems = [
            f"Expected {name} {pattern!r}, but it is {summary.get(name)!r}."
            for name, pattern in {"state": step.state, **step.fields}.items()
            if not text_matches(pattern, summary.get(name) or "")
        ]
        if step.inferred not in (None, inferred := summary.get("inferred", False)):
            problems.append(f"Expected inferred to be {step.inferred}, but it is {inferred}.")
        each = {"input": INPUT, "output": OUTPUT, "cacheRead": CACHED, "cacheWrite": 0}
        usage = {kind: tokens * self._replies for kind, tokens in each.items()}
        if summary["usage"] != usage:
            problems.append(f"Expected usage {usage}, but it is {summary['usage']}.")
        return problems
