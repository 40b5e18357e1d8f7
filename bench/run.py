#!/usr/bin/env python3
"""Builds loggia, measures it on generated transcripts, and prints a table of the results.

Results are compared with baseline tools such as `wc -l` and nginx, and optionally with peers,
which are other programs that serve transcripts. docs/performance.md explains the table.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import attention
import building
import deleting
import entries
import fleet
import following
import harnesses
import pushing
import raw_tail
import search
import sessions
from building import BUILD, PROJECT
from corpus import Corpus
from isolation import isolate
from report import Row, print_table
from services import Bench

MODULES = (
    raw_tail,
    entries,
    following,
    search,
    fleet,
    pushing,
    harnesses,
    sessions,
    attention,
    deleting,
    building,
)
ROWS = dict(sorted(row for module in MODULES for row in module.ROWS.items()))


def measure(letters: str, binary: Path, corpus: Corpus, peers: Path | None) -> list[Row]:
    rows: list[Row] = []
    for letter in letters:
        print(f"measuring {letter}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="loggia-bench-") as scratch:
            for row in ROWS[letter](Bench(binary, peers, corpus, Path(scratch))):
                print(f"  {row.work}: {row.amount()}", file=sys.stderr)
                rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", help="such as ABD; default: all")
    parser.add_argument("--scale", type=float, default=1, help="0.1 for a tenth of the size")
    parser.add_argument("--tenth", action="store_true", help="measure at a tenth of that too")
    parser.add_argument("--peers", type=Path, help="the folder that holds the peers")
    parser.add_argument("--binary", type=Path, help="measure this loggia instead of building one")
    parser.add_argument("--corpus", type=Path, default=PROJECT / "target" / "bench-corpus")
    args = parser.parse_args()
    if args.rows is None:
        # A build has only one size, and says nothing about a binary that was given.
        has_build = args.scale == 1 and not args.binary
        args.rows = "".join(letter for letter in ROWS if letter != "W" or has_build)
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    os.environ["PATH"] += ":/usr/sbin"
    if missing := [tool for tool in ("wrk", "nginx", "rg") if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first: apt-get install wrk nginx-light ripgrep")

    if not args.binary:
        subprocess.run(BUILD, cwd=PROJECT, check=True)
    binary = (args.binary or PROJECT / "target" / "release" / "loggia").resolve()
    if args.peers:
        isolate()
    corpus, peers = args.corpus.resolve(), args.peers and args.peers.resolve()
    rows = measure(args.rows, binary, Corpus(corpus, args.scale), peers)
    scalable = args.rows.replace("W", "") if args.tenth else ""
    at_a_tenth = measure(scalable, binary, Corpus(corpus, args.scale / 10), None)
    print_table(rows, at_a_tenth)


if __name__ == "__main__":
    main()
