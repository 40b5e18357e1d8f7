#!/usr/bin/env bash
# Prints a workspace's entries as they are written, until its agent has finished.
#
#   LOGGIA_TOKEN=... examples/poll.sh http://127.0.0.1:5644 shop
#
# Needs curl and jq.
set -euo pipefail

url=${1:?give the URL of the service}/workspaces/${2:?give a workspace}/transcript
token=${LOGGIA_TOKEN:?set LOGGIA_TOKEN}
answer=$(mktemp)
trap 'rm -f "$answer"' EXIT

cursor=0
while :; do
  # Pass the token on standard input, because other users can read a command line.
  status=$(printf 'Authorization: Bearer %s' "$token" |
    curl --silent --max-time 30 --header @- --output "$answer" --write-out '%{http_code}' \
      "$url?since=$cursor&wait=2") || status=000
  case $status in
    200) ;;
    000 | 5??) echo "no answer ($status); trying again" >&2; sleep 1; continue ;;
    *) jq --raw-output .detail "$answer" >&2; exit 1 ;;
  esac

  # Transcript text is untrusted, so remove control characters before printing it.
  jq --raw-output '.lines[] | "\(.type): \(.content | gsub("[[:cntrl:]]+"; " "))"' "$answer"
  cursor=$(jq .cursor "$answer")

  # Stop when there are no more entries to fetch and the agent has finished.
  [ "$(jq '.more or .live' "$answer")" = true ] || break
done
