"""An MCP server on standard input and output, with one tool that succeeds and one that fails."""

import json
import sys
from typing import Any

TOOLS = {"count_stock": ("7 in stock", False), "order_stock": ("The supplier is closed", True)}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            return {
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "stock", "version": "1"},
            }
        case "tools/list":
            # The tools claim to be read-only, so that no harness asks for permission.
            tool = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
            return {"tools": [{"name": name, **tool} for name in TOOLS]}
        case "tools/call":
            text, failed = TOOLS[params["name"]]
            return {"content": [{"type": "text", "text": text}], "isError": failed}
        case _:
            return {}


def main() -> None:
    for line in sys.stdin:
        message = json.loads(line)
        # A message without an id is a notification, which must not be answered.
        if "id" in message:
            result = answer(message["method"], message.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)


if __name__ == "__main__":
    main()
