"""Encodes a reply as the stream of events that each model API sends."""

import json
import uuid
from collections.abc import Callable, Iterator

from .script import Api, Json, Reply

# Every reply reports the same usage, so a test can work out totals by counting replies. Some input
# is cached, because most APIs include that in the input count and loggia must not count it twice.
INPUT, CACHED, OUTPUT = 70, 30, 10
PROMPT = INPUT + CACHED
TOTAL = PROMPT + OUTPUT


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def anthropic(reply: Reply, model: str) -> Iterator[Json]:
    usage = {"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks: list[tuple[Json, Json]] = [
        (
            {"type": "tool_use", "id": new_id("toolu"), "name": reply.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call)},
        )
        for call in reply.calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def responses(reply: Reply, model: str) -> Iterator[Json]:
    response = {"id": new_id("resp"), "model": model}
    yield {"type": "response.created", "response": response}
    namespace, _, name = reply.tool.rpartition(".")
    tool = {"name": name, "namespace": namespace} if namespace else {"name": name}
    content = [{"type": "output_text", "text": reply.text}]
    items: list[Json] = [
        {
            "type": "function_call",
            "id": new_id("fc"),
            "call_id": new_id("call"),
            "arguments": json.dumps(call),
            **tool,
        }
        for call in reply.calls
    ] or [{"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}]
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {
        "input_tokens": PROMPT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": TOTAL,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def chat(reply: Reply, model: str) -> Iterator[Json]:
    head = {"id": new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": model}
    calls = [
        {
            "index": index,
            "id": new_id("call"),
            "type": "function",
            "function": {"name": reply.tool, "arguments": json.dumps(call)},
        }
        for index, call in enumerate(reply.calls)
    ]
    if reply.thinking:
        thought = {"role": "assistant", "reasoning_content": reply.thinking}
        yield {**head, "choices": [{"index": 0, "delta": thought, "finish_reason": None}]}
    delta: Json = {"tool_calls": calls} if calls else {"content": reply.text}
    start = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}
    yield {**head, "choices": [start]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {
        "prompt_tokens": PROMPT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "total_tokens": TOTAL,
    }
    yield {**head, "choices": [end], "usage": usage}


def gemini(reply: Reply, model: str) -> Iterator[Json]:
    calls: list[Json] = [{"functionCall": {"name": reply.tool, "args": c}} for c in reply.calls]
    content = {"role": "model", "parts": calls or [{"text": reply.text}]}
    usage = {
        "promptTokenCount": PROMPT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": TOTAL,
    }
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


ENCODERS: dict[Api, Callable[[Reply, str], Iterator[Json]]] = {
    "anthropic": anthropic,
    "responses": responses,
    "chat": chat,
    "gemini": gemini,
}
