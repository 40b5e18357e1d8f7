#!/usr/bin/env python3
"""Builds loggia, makes a corpus, measures it beside floors and peers, and prints a table."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import entries
import fleet
import following
import harnesses
import pushing
import raw_tail
import search
from corpus import Corpus
from isolation import isolate
from report import Row, print_table
from services import Bench

PROJECT = Path(__file__).resolve().parent.parent
MODULES = raw_tail, entries, following, search, fleet, pushing, harnesses
ROWS = {letter: measure for module in MODULES for letter, measure in module.ROWS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="".join(ROWS), help="such as ABD; default: all")
    parser.add_argument("--scale", type=float, default=1, help="0.1 for a tenth of the size")
    parser.add_argument("--peers", type=Path, help="a virtual environment that holds the peers")
    parser.add_argument("--corpus", type=Path, default=PROJECT / "target" / "bench-corpus")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    os.environ["PATH"] += ":/usr/sbin"
    if missing := [tool for tool in ("wrk", "nginx") if not shutil.which(tool)]:
        sys.exit(f"install {' and '.join(missing)} first: apt-get install wrk nginx-light")

    subprocess.run(["cargo", "build", "--release", "--locked", "-q"], cwd=PROJECT, check=True)
    if args.peers:
        isolate()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="loggia-bench-") as scratch:
        bench = Bench(
            binary=PROJECT / "target" / "release" / "loggia",
            peers=args.peers and args.peers.resolve(),
            corpus=Corpus(args.corpus.resolve(), args.scale),
            scratch=Path(scratch),
        )
        for letter in args.rows:
            print(f"measuring {letter}", file=sys.stderr)
            rows += ROWS[letter](bench)
    print_table(rows)


if __name__ == "__main__":
    main()
