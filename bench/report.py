"""The table of ratios."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Row:
    """A measurement, and a target for its ratio to another, or for itself if there is no other."""

    letter: str
    work: str
    unit: str
    value: float
    relation: Literal["<=", ">="] = "<="
    target: float | None = None
    beside: tuple[str, float] | None = None

    def cells(self) -> list[str]:
        judged = self.value / self.beside[1] if self.beside else self.value
        return [
            self.letter,
            self.work,
            f"{figure(self.value)} {self.unit}".strip(),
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


def print_table(rows: list[Row]) -> None:
    print("| | Work | loggia | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row.cells())} |")
