#!/usr/bin/env bash
# Usage: .fuzz/run.sh lines|salvage|RUNTIME [SECONDS]. It needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")/.."
export SUBJECT=$1
corpus=.fuzz/corpus/$SUBJECT
recordings=tests/fixtures/$SUBJECT
[ -d "$recordings" ] || recordings=tests/fixtures/claude-code

# The seeds are the recordings, a few records at a time.
mkdir -p "$corpus"
find "$recordings" -type f -name '*.json*' ! -name '*.zst' -exec cat {} + | split --line-bytes=4000 -a 4 - "$corpus/seed-"

# The code has no `unsafe`, and a sanitizer would need a nightly compiler.
cargo fuzz run --fuzz-dir .fuzz --sanitizer none --debug-assertions --release readers "$corpus" -- \
  -max_total_time="${2:-600}" -dict=.fuzz/json.dict -max_len=6000 -timeout=10 -artifact_prefix=".fuzz/artifacts/readers/$SUBJECT-"
