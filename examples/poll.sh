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
  # The token goes through a pipe, since other users can read a command line.
  status=$(printf 'Authorization: Bearer %s' "$token" |
    curl --silent --max-time 30 --header @- --output "$answer" --write-out '%{http_code}' \
      "$url?since=$cursor&wait=2") || status=000
  case $status in
    200) ;;
    000 | 5??) echo "no answer ($status); trying again" >&2; sleep 1; continue ;;
    *) jq --raw-output .detail "$answer" >&2; exit 1 ;;
  esac

  # Transcript text is untrusted, so control characters do not reach the terminal.
  jq --raw-output '.lines[] | "\(.type): \(.content | gsub("[[:cntrl:]]+"; " "))"' "$answer"
  cursor=$(jq .cursor "$answer")

  # `more` says that entries are waiting, and `live` that the agent may write others.
  [ "$(jq '.more or .live' "$answer")" = true ] || break
done
