"""Formats the results as a Markdown table."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    """One result. `target` applies to the ratio of `value` to `beside`, or else to `value`."""

    letter: str
    work: str
    unit: str
    value: float
    relation: Literal["<=", ">="] = "<="
    target: float | None = None
    beside: tuple[str, float] | None = None

    def kind(self) -> tuple[str, str, str]:
        """Returns a key that identifies this measurement at any corpus size."""
        return self.letter, re.sub(r"[\d,]", "", self.work), self.unit

    def amount(self) -> str:
        return f"{figure(self.value)} {self.unit}".strip()

    def cells(self) -> list[str]:
        judged = self.value / self.beside[1] if self.beside else self.value
        return [
            self.letter,
            self.work,
            self.amount(),
            f"{self.beside[0]}, {figure(self.beside[1])} {self.unit}" if self.beside else "",
            ratio(judged) if self.beside else "",
            *self.verdict(judged),
        ]

    def verdict(self, judged: float) -> list[str]:
        if self.target is None:
            return ["", ""]
        met = judged <= self.target if self.relation == "<=" else judged >= self.target
        bound = "at most" if self.relation == "<=" else "at least"
        target = ratio(self.target) if self.beside else figure(self.target)
        return [f"{bound} {target}", "yes" if met else "NO"]


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def ratio(number: float) -> str:
    return f"1/{figure(1 / number)}" if 0 < number < 0.1 else figure(number)


def print_table(rows: list[Row], at_a_tenth: list[Row]) -> None:
    smaller = {row.kind(): row.amount() for row in at_a_tenth}
    headings = ["", "Work", "loggia", "Beside", "Ratio", "Target", "Met"]
    headings += ["At a tenth"] if smaller else []
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        cells = row.cells() + ([smaller.get(row.kind(), "")] if smaller else [])
        print(f"| {' | '.join(cells)} |")
