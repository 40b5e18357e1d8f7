"""The entries that a test expects. In their text, `…` stands for anything, such as a process id."""

import re
from dataclasses import dataclass, replace

from .script import Json


def text_matches(pattern: str, text: str) -> bool:
    expression = ".*".join(re.escape(part) for part in pattern.split("…"))
    return re.fullmatch(expression, text, re.DOTALL) is not None


@dataclass(frozen=True)
class Entry:
    type: str
    content: str
    kind: str | None = None
    error: bool = False
    sidechain: bool = False
    agent: str = ""

    @classmethod
    def from_json(cls, line: Json) -> "Entry":
        flags = line.get("error", False), line.get("sidechain", False)
        return cls(line["type"], line["content"], line.get("kind"), *flags, line.get("agent", ""))

    def matches(self, actual: "Entry") -> bool:
        return (
            replace(self, content=actual.content, agent=actual.agent) == actual
            and text_matches(self.content, actual.content)
            and text_matches(self.agent, actual.agent)
        )

    def __str__(self) -> str:
        name = f"{self.type}/{self.kind}" if self.kind else self.type
        error = " (error)" if self.error else ""
        subagent = f" (subagent {self.agent!r})" if self.sidechain else ""
        return f"{name} {self.content!r}{error}{subagent}"


def user(content: str) -> Entry:
    return Entry("user", content)


def agent(content: str) -> Entry:
    return Entry("agent", content)


def thinking(content: str) -> Entry:
    return Entry("thinking", content)


def call(content: str) -> Entry:
    return Entry("tool_call", content)


def result(content: str) -> Entry:
    return Entry("tool_result", content)


def failure(content: str) -> Entry:
    return Entry("tool_result", content, error=True)


def system(kind: str, content: str = "…") -> Entry:
    return Entry("system", content, kind)


def sidechain(name: str, entry: Entry) -> Entry:
    return replace(entry, sidechain=True, agent=name)
