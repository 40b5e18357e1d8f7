"""Helpers for timing operations and generating load."""

import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def median_of(runs: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(runs))


def medians_in_turn(runs: int, *works: Callable[[], object]) -> list[float]:
    """Times each work in turn, so that a slow moment of the machine affects them all alike."""
    rounds = [[milliseconds(work) for work in works] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def megabytes(files: Iterable[Path]) -> float:
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def percentile(values: list[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


def line_count_ms(paths: Iterable[Path]) -> float:
    command = ["wc", "-l", *map(str, paths)]
    return median_of(5, lambda: milliseconds(lambda: subprocess.check_output(command)))


def requests_per_second(url: str, connections: int, token: str | None = None) -> float:
    headers = ["-H", f"Authorization: Bearer {token}"] if token else []

    def run() -> float:
        command = ["wrk", "-t1", f"-c{connections}", "-d3s", "--timeout", "30s", *headers, url]
        report = subprocess.check_output(command, text=True)
        rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
        if not rate or "Non-2xx" in report or "Socket errors" in report:
            raise RuntimeError(f"requests failed:\n{report}")
        return float(rate[1])

    return median_of(3, run)
