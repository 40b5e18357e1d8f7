"""Row W: the processor time of a clean release build."""

import os
import resource
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from report import Row
from services import Bench

PROJECT = Path(__file__).resolve().parent.parent
BUILD = ["cargo", "build", "--release", "--locked", "--quiet"]


def processor_minutes_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (used.ru_utime + used.ru_stime) / 60


def clean_build(bench: Bench) -> Iterator[Row]:
    before = processor_minutes_of_children()
    env = os.environ | {"CARGO_TARGET_DIR": str(bench.scratch / "target")}
    subprocess.run(BUILD, cwd=PROJECT, env=env, check=True)
    minutes = processor_minutes_of_children() - before
    yield Row("W", "A clean release build", "processor-minutes", minutes, "<=", 13)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"W": clean_build}
