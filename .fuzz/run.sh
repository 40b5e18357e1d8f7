#!/usr/bin/env bash
# Usage: .fuzz/run.sh lines|salvage|hooks|patches|RUNTIME|RUNTIME-store [SECONDS].
# It needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")/.."
export SUBJECT=$1
corpus=.fuzz/corpus/$SUBJECT
recordings=tests/fixtures/$SUBJECT
[ -d "$recordings" ] || recordings=tests/fixtures/claude-code

# The seeds are the recordings, a few records at a time. A store needs none, since each input
# says how to damage one of its recordings.
mkdir -p "$corpus"
if [[ $SUBJECT == hooks ]]; then
  find "$recordings" -name '*.json' -exec jq --compact-output . {} + | split --lines=1 - "$corpus/seed-"
elif [[ $SUBJECT == patches ]]; then
  find tests/fixtures -name '*.jsonl' -exec cat {} + |
    jq --raw-input --raw-output 'fromjson? | .. | strings | select(test("^(\\*\\*\\* Begin|@@|--- )"))' |
    split --lines=12 -a 4 - "$corpus/seed-"
elif [[ $SUBJECT != *-store ]]; then
  find "$recordings" -type f -name '*.json*' ! -name '*.zst' -exec cat {} + | split --line-bytes=4000 -a 4 - "$corpus/seed-"
fi

# The parsers have no `unsafe`, and a sanitizer would need a nightly compiler.
cargo fuzz run --fuzz-dir .fuzz --sanitizer none --debug-assertions --release readers "$corpus" -- \
  -max_total_time="${2:-600}" -dict=.fuzz/json.dict -max_len=6000 -timeout=10 -artifact_prefix=".fuzz/artifacts/readers/$SUBJECT-"
