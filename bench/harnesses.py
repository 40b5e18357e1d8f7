"""Row P: each harness's indexing time per byte, compared with Claude Code's."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from corpus import Config
from dialects import DIALECTS, ID, translated
from report import Row
from services import Bench


def first_passes(bench: Bench) -> Iterator[Row]:
    source = bench.corpus.make(1, 300 * bench.corpus.scale)

    def milliseconds_a_gigabyte(config: Config, session: str, file: Path, *flags: str) -> float:
        with bench.loggia(config, flags=flags) as service:
            assert service.json(f"/api/v1/transcripts/{session}")["total"]
            return service.age_ms() * 1e9 / file.stat().st_size

    for runtime in DIALECTS:
        root = source.path / runtime
        file, flags = (
            translated(source.session.path, runtime, root),
            ("--root", f"{runtime}={root}"),
        )
        # Alternate the two, so that a temporary slowdown of the machine affects both equally.
        pairs = [
            (
                milliseconds_a_gigabyte(Config(root, []), ID, file, *flags),
                milliseconds_a_gigabyte(source, source.session.id, source.session.path),
            )
            for _ in range(9)
        ]
        took, baseline = map(statistics.median, zip(*pairs, strict=True))
        yield Row("P", f"First pass, {runtime}", "ms/GB", took, "<=", 2, ("claude-code", baseline))


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {"P": first_passes}
