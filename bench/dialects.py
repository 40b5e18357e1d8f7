"""Converts a Claude Code session to the log of each of the other harnesses that keep one."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
ID = "00000000-0000-4000-8000-000000000001"


def steps(source: Path) -> Iterator[tuple[str, Record, str]]:
    """Yields each content block of the conversation, with its role and timestamp."""
    for line in source.open():
        record = json.loads(line)
        content = record.get("message", {}).get("content", [])
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            role = record["type"] if block["type"] == "text" else block["type"]
            if role == "tool_result" and not isinstance(block["content"], str):
                block["content"] = json.dumps(block["content"])
            yield role, block, record["timestamp"]


def codex(n: int, role: str, block: Record) -> Iterator[Record]:
    def item(**fields: Any) -> Record:
        payload = {"type": "item_completed", "thread_id": ID, "item": {"id": f"i{n}", **fields}}
        return {"ordinal": n, "type": "event_msg", "payload": payload}

    def response(**payload: Any) -> Record:
        return {"ordinal": n, "type": "response_item", "payload": payload}

    if role in ("user", "assistant"):
        yield item(type="UserMessage" if role == "user" else "AgentMessage", content=[block])
        yield response(type="message", role=role, content=[block])
    elif role == "thinking":
        yield item(type="Reasoning", summary_text=[block["thinking"]])
    elif role == "tool_use":
        argument = json.dumps({"cmd": f"run {block['id']}", **block["input"]})
        script = f"text(await tools.exec_command({argument}));"
        yield response(type="custom_tool_call", name="exec", call_id=block["id"], input=script)
        usage = {"response_id": f"r{n}", "usage": {"input_tokens": 400, "output_tokens": 50}}
        yield {"ordinal": n, "type": "token_usage_record", "payload": usage}
    elif role == "tool_result":
        call, text = block["tool_use_id"], block["content"]
        command = ["bash", "-lc", f"run {call}"]
        yield item(type="CommandExecution", command=command, exit_code=0, aggregated_output=text)
        result = json.dumps({"chunk_id": "0", "exit_code": 0, "output": text})
        output = [{"text": "Script completed\nOutput:\n"}, {"text": result}]
        yield response(type="custom_tool_call_output", call_id=call, output=output)


def gemini(n: int, role: str, block: Record) -> Iterator[Record]:
    reply = {"id": f"m{n}", "type": "gemini", "tokens": {"input": 400, "output": 50}}
    if role == "user":
        yield {"id": f"m{n}", "type": "user", "content": [{"text": block["text"]}]}
    elif role == "assistant":
        yield reply | {"content": block["text"]}
    elif role == "thinking":
        yield reply | {"thoughts": [{"subject": "Plan", "description": block["thinking"]}]}
    elif role == "tool_use":
        call = {"id": block["id"], "name": block["name"], "args": block["input"]}
        yield reply | {"toolCalls": [call]}
    elif role == "tool_result":
        response = {"id": block["tool_use_id"], "response": {"output": block["content"]}}
        result = [{"functionResponse": response}]
        yield reply | {"toolCalls": [{"id": response["id"], "status": "success", "result": result}]}
        yield {"id": f"r{n}", "type": "user", "content": result}
    yield {"$set": {"lastUpdated": "2026-01-01T00:00:00.000Z"}}


def pi(n: int, role: str, block: Record) -> Iterator[Record]:
    message: Record = {"role": "assistant", "content": [block], "usage": {"input": 400}}
    if role == "user":
        message = {"role": "user", "content": [block]}
    elif role == "tool_use":
        message["content"] = [
            {**block, "type": "toolCall", "arguments": block["input"], "input": 0}
        ]
    elif role == "tool_result":
        content = [{"type": "text", "text": block["content"]}]
        message = {"role": "toolResult", "toolCallId": block["tool_use_id"], "content": content}
    yield {"type": "message", "id": f"m{n}", "parentId": f"m{n - 1}", "message": message}


def copilot(n: int, role: str, block: Record) -> Iterator[Record]:
    def event(kind: str, **data: Any) -> Record:
        return {"type": kind, "data": data, "id": f"{kind}{n}"}

    if role in ("user", "assistant"):
        yield event(f"{role}.message", content=block["text"])
    elif role == "thinking":
        yield event("assistant.message", reasoningText=block["thinking"])
    elif role == "tool_use":
        call = {"toolCallId": block["id"], "arguments": block["input"]}
        yield event("assistant.message", toolRequests=[call | {"name": block["name"]}])
        yield event("tool.execution_start", toolName=block["name"], **call)
    elif role == "tool_result":
        result = {"content": block["content"], "detailedContent": block["content"]}
        yield event("tool.execution_complete", toolCallId=block["tool_use_id"], result=result)
        yield event("assistant.turn_end")


def qwen(n: int, role: str, block: Record) -> Iterator[Record]:
    part: Record = {
        "text": block.get("text") or block.get("thinking"),
        "thought": role == "thinking",
    }
    if role == "tool_use":
        part = {"functionCall": {"id": block["id"], "name": block["name"], "args": block["input"]}}
    elif role == "tool_result":
        response = {"id": block["tool_use_id"], "response": {"output": block["content"]}}
        part = {"functionResponse": response}
    type = role if role in ("user", "tool_result") else "assistant"
    yield {"uuid": f"m{n}", "parentUuid": f"m{n - 1}", "type": type, "message": {"parts": [part]}}


def kimi(n: int, role: str, block: Record) -> Iterator[Record]:
    event: Record = {"type": "content.part", "part": block | {"think": block.get("thinking")}}
    if role == "tool_use":
        call = {"toolCallId": block["id"], "name": block["name"], "args": block["input"]}
        event = {"type": "tool.call", **call}
    elif role == "tool_result":
        result = {"toolCallId": block["tool_use_id"], "result": {"output": block["content"]}}
        event = {"type": "tool.result", **result}
    if role == "user":
        yield {"type": "turn.prompt", "input": [block]}
    else:
        yield {"type": "context.append_loop_event", "event": event}
    yield {"type": "agent.message.appended", "message": {"message": {"content": [block]}}}


def droid(n: int, role: str, block: Record) -> Iterator[Record]:
    author = "user" if role in ("user", "tool_result") else "assistant"
    yield {"type": "message", "id": f"m{n}", "message": {"role": author, "content": [block]}}


# For each harness: the file's path under its root, and the function that converts one block.
DIALECTS: dict[str, tuple[str, Callable[[int, str, Record], Iterator[Record]]]] = {
    "codex": (f"rollout-2026-01-01T00-00-00-{ID}.jsonl", codex),
    "gemini-cli": (f"shop/chats/parent/{ID}.jsonl", gemini),
    "pi": (f"shop/time_{ID}.jsonl", pi),
    "copilot-cli": (f"{ID}/events.jsonl", copilot),
    "qwen-code": (f"shop/chats/{ID}.jsonl", qwen),
    "kimi-code": (f"shop/{ID}/agents/main/wire.jsonl", kimi),
    "droid": (f"shop/{ID}.jsonl", droid),
}


def translated(source: Path, runtime: str, root: Path) -> Path:
    name, write = DIALECTS[runtime]
    path = root / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".draft").open("w") as file:
            for n, (role, block, time) in enumerate(steps(source)):
                for record in write(n, role, block):
                    print(json.dumps({"timestamp": time} | record, ensure_ascii=False), file=file)
        path.with_suffix(".draft").rename(path)
    return path
