"""A hook for any harness, run as `hook.py FOLDER EVENT` with its payload on standard input.

It logs the payload and exits silently, unless a test has asked it to wait for a reply.
"""

import json
import sys
import time
from pathlib import Path


def main(folder: Path, event: str) -> int:
    folder.mkdir(exist_ok=True)
    with (folder / f"{event}.jsonl").open("a") as log:
        log.write(json.dumps(json.load(sys.stdin)) + "\n")
    try:
        # Removing the file ensures that only one hook takes each hold.
        (folder / f"{event}.hold").unlink()
    except FileNotFoundError:
        return 0
    reply_file = folder / f"{event}.reply"
    while not reply_file.exists():
        time.sleep(0.05)
    reply = json.loads(reply_file.read_text())
    reply_file.unlink()
    if reply["stdout"] is not None:
        print(json.dumps(reply["stdout"]))
    sys.stderr.write(reply["stderr"])
    return int(reply["status"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
