"""Runs a temporary PostgreSQL server. It has the default settings, so commits are synced."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from services import free_port

NOBODY = 65534  # PostgreSQL refuses to run as root


def programs() -> Path | None:
    found = shutil.which("pg_ctl")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    return debian[-1] if debian else Path(found).parent if found else None


@dataclass(frozen=True)
class Postgres:
    url: str

    def number(self, query: str) -> float:
        command = [f"{programs()}/psql", "-XAtc", query, self.url]
        return float(subprocess.check_output(command, env={}))

    def log_position(self) -> float:
        return self.number("SELECT pg_current_wal_lsn() - '0/0'")

    def bytes_in(self, tables: str) -> float:
        return self.number(
            "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
            f" WHERE relkind = 'r' AND relname LIKE '{tables}'"
        )


@contextmanager
def postgres() -> Iterator[Postgres]:
    port, user = free_port(), NOBODY if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            os.chown(folder, user, user)

        def run(program: str, *arguments: str) -> None:
            command = [f"{programs()}/{program}", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, env={}, cwd=folder, user=user, check=True, capture_output=True)

        run("initdb", "--auth=trust", "--username=loggia", "--encoding=UTF8")
        run("pg_ctl", "start", "--wait", "--log=log", "-o", f"-p {port} -h 127.0.0.1 -k ''")
        try:
            yield Postgres(f"postgres://loggia@127.0.0.1:{port}/postgres")
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
