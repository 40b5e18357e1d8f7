"""Converts a Claude Code session to the stores of the harnesses that keep more than a plain log."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dialects import ID, Record, steps

FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"
TIME = 1_800_000_000_000
# Each step is a number, a role, a block, and the block's text or the output of its call.
Steps = Iterator[tuple[int, str, Record, str]]


def paired_steps(source: Path) -> Steps:
    """Yields each block but the results, each of which comes with its call."""
    calls: dict[str, Record] = {}
    for n, (role, block, _) in enumerate(steps(source)):
        if role == "tool_use":
            calls[block["id"]] = block
        elif role == "tool_result" and block["tool_use_id"] in calls:
            yield n, "tool", calls.pop(block["tool_use_id"]), block["content"]
        elif role in ("user", "assistant", "thinking"):
            yield n, role, block, block.get("text") or block.get("thinking", "")


def encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def insert(database: sqlite3.Connection, table: str, **row: object) -> None:
    values = [encode(value) if isinstance(value, dict | list) else value for value in row.values()]
    marks = ",".join("?" * len(row))
    database.execute(f"INSERT INTO {table} ({','.join(row)}) VALUES ({marks})", values)


@contextmanager
def recorded_database(fixture: str, path: Path) -> Iterator[sqlite3.Connection]:
    """Starts from a recording, which has the real schema, with the pages of a real database."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(FIXTURES / fixture, path)
    with closing(sqlite3.connect(path)) as database:
        # OpenClaw's schema uses this function, which SQLite has only since version 3.43.
        database.create_function(
            "octet_length", 1, lambda text: text and len(text.encode()), deterministic=True
        )
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA page_size = 4096; VACUUM")
        triggers = database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        for (name,) in triggers.fetchall():
            database.execute(f"DROP TRIGGER {name}")
        yield database
        database.commit()
        database.execute("PRAGMA journal_mode = WAL")


def add_opencode_session(database: sqlite3.Connection, id: str, conversation: Steps) -> None:
    times = {"time_created": TIME, "time_updated": TIME}
    place = {"project_id": "", "slug": "", "directory": "/shop", "version": "2"}
    insert(database, "session_v2", id=id, **place, **times)
    insert(database, "event_sequence", aggregate_id=id, seq=0)
    for n, role, block, text in conversation:
        part: Record = {"type": "reasoning" if role == "thinking" else "text", "text": text}
        if role == "tool":
            content = [{"type": "text", "text": text}]
            state = {"status": "completed", "input": block["input"], "content": content}
            part = {"type": "tool", "id": block["id"], "name": block["name"], "state": state}
        reply = {"time": {"completed": TIME}, "content": [part], "tokens": {"input": n}}
        type, data = ("user", {"text": text}) if role == "user" else ("assistant", reply)
        row = {"id": f"{id}-{n}", "session_id": id, "type": type, "seq": n, "data": data}
        insert(database, "session_message", **row, **times)


def opencode(conversation: Steps, root: Path) -> None:
    with recorded_database("opencode/2.2.5/opencode.db", root / "opencode.db") as database:
        add_opencode_session(database, ID, conversation)


def kilo(conversation: Steps, root: Path) -> None:
    with recorded_database("kilo-cli/7.7.7/kilo.db", root / "kilo.db") as database:
        [session] = database.execute("SELECT max(id) FROM session").fetchone()
        for n, role, block, text in conversation:
            row = {"id": f"z{n:09}", "session_id": session}
            row |= {"time_created": TIME + n, "time_updated": TIME}
            part: Record = {"type": "reasoning" if role == "thinking" else "text", "text": text}
            if role == "tool":
                state = {"status": "completed", "input": block["input"], "output": text}
                part = {"type": "tool", "callID": block["id"], "tool": block["name"]}
                part["state"] = state
            reply = {"role": "assistant", "time": {"completed": TIME}, "tokens": {"input": n}}
            insert(database, "message", **row, data={"role": "user"} if role == "user" else reply)
            insert(database, "part", **row, message_id=row["id"], data=part)


def goose(conversation: Steps, root: Path) -> None:
    fixture = "goose/1.52.0-midturn/sessions/sessions.db"
    with recorded_database(fixture, root / "sessions.db") as database:
        for n, role, block, text in conversation:
            messages: list[tuple[str, Record]] = [(role, {"type": "text", "text": text})]
            if role == "thinking":
                messages = [("assistant", {"type": "thinking", "thinking": text})]
            elif role == "tool":
                call = {"value": {"name": block["name"], "arguments": block["input"]}}
                result = {"value": {"content": [{"type": "text", "text": text}]}}
                messages = [
                    ("assistant", {"type": "toolRequest", "id": block["id"], "toolCall": call}),
                    ("user", {"type": "toolResponse", "id": block["id"], "toolResult": result}),
                ]
            for author, content in messages:
                row = {"session_id": "20261226_1", "created_timestamp": TIME // 1000}
                row |= {"message_id": f"m{n}", "role": author}
                insert(database, "messages", **row, content_json=[content])


def hermes(conversation: Steps, root: Path) -> None:
    session = "20261226_192200_f5c3cc"
    with recorded_database("hermes/0.19.0/state.db", root / "state.db") as database:
        for n, role, block, text in conversation:
            row = {"session_id": session, "timestamp": TIME / 1000 + n}
            if role == "tool":
                function = {"name": block["name"], "arguments": encode(block["input"])}
                calls = [{"id": block["id"], "function": function}]
                insert(database, "messages", **row, role="assistant", tool_calls=calls)
                result = {"tool_call_id": block["id"], "content": {"output": text, "exit_code": 0}}
                insert(database, "messages", **row, role="tool", **result)
            elif role == "thinking":
                insert(database, "messages", **row, role="assistant", reasoning=text)
            else:
                insert(database, "messages", **row, role=role, content=text)


def pi_messages(role: str, block: Record, text: str) -> list[Record]:
    if role != "tool":
        return [{"role": "user" if role == "user" else "assistant", "content": [block]}]
    call = {"type": "toolCall", "id": block["id"], "name": block["name"]}
    content = [{"type": "text", "text": text}]
    return [
        {"role": "assistant", "content": [call | {"arguments": block["input"]}]},
        {"role": "toolResult", "toolCallId": block["id"], "content": content},
    ]


def openclaw(conversation: Steps, root: Path) -> None:
    path = "main/agent/openclaw-agent.sqlite"
    with recorded_database(f"openclaw/2026.9.6/agents/{path}", root / path) as database:
        database.execute("PRAGMA ignore_check_constraints = ON")
        [session] = database.execute("SELECT session_id FROM session_windows").fetchone()
        for n, role, block, text in conversation:
            for seq, message in enumerate(pi_messages(role, block, text), 100 + 2 * n):
                event = {"type": "message", "id": f"m{seq}", "message": message}
                row = {"session_id": session, "seq": seq, "created_at": TIME}
                insert(database, "transcript_events", **row, event_json=event)


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(encode(value))


def cline(conversation: Steps, root: Path) -> None:
    messages: list[Record] = []
    for n, role, block, text in conversation:
        author = "user" if role == "user" else "assistant"
        messages.append({"id": f"m{n}", "ts": TIME, "role": author, "content": [block]})
        if role == "tool":
            content = [{"query": "q", "result": text, "success": True}]
            result = {"type": "tool_result", "tool_use_id": block["id"], "content": content}
            messages.append({"id": f"r{n}", "ts": TIME, "role": "user", "content": [result]})
    write_json(root / ID / f"{ID}.messages.json", {"messages": messages})


def continue_cli(conversation: Steps, root: Path) -> None:
    history: list[Record] = []
    for _, role, block, text in conversation:
        history.append({"message": {"role": role, "content": text}})
        if role == "tool":
            call = {"function": {"name": block["name"], "arguments": encode(block["input"])}}
            state = {"toolCallId": block["id"], "toolCall": call, "status": "done"}
            states = [state | {"output": [{"content": text}]}]
            history[-1] = {"message": {"role": "assistant"}, "toolCallStates": states}
    write_json(root / f"{ID}.json", {"history": history})


def openhands(conversation: Steps, root: Path) -> None:
    folder = root / ID.replace("-", "")
    write_json(folder / "base_state.json", {})
    for n, role, block, text in conversation:
        content = {"content": [{"type": "text", "text": text}]}
        source = "user" if role == "user" else "agent"
        events: list[Record] = [{"kind": "MessageEvent", "source": source, "llm_message": content}]
        if role == "tool":
            call = {"tool_name": block["name"], "tool_call_id": block["id"]}
            events = [
                call | {"kind": "ActionEvent", "tool_call": {"arguments": encode(block["input"])}},
                call | {"kind": "ObservationEvent", "observation": content},
            ]
        for number, event in enumerate(events, 2 * n):
            write_json(folder / "events" / f"event-{number:05}-x.json", event | {"id": str(number)})


def vibe(conversation: Steps, root: Path) -> None:
    folder = root / "unified" / ID
    entries: list[Record] = []
    for n, role, block, text in conversation:
        entry: Record = {"type": "message", "role": role, "content": [{"text": text}]}
        if role == "tool":
            detail = {"toolName": block["name"], "input": block["input"]}
            state = {"status": "completed", "output": {"structured_content": {"stdout": text}}}
            entry = {"type": "effect", "detail": detail, "state": state}
        entries.append(entry | {"id": f"m{n}", "createdAt": TIME, "generationStatus": "completed"})
    starts = range(0, len(entries), 64)
    for start in starts:
        write_json(folder / "chunks" / f"{start}.json", entries[start : start + 64])
    manifest = {"projection_state": {"chunks": [str(start) for start in starts]}}
    for name, value in ("manifest", manifest), ("projection-state", {}), ("runtime-state", {}):
        write_json(folder / "generations" / "1" / f"{name}.json", value)
    write_json(folder / "CURRENT", {"generation": "1"})


# For each harness, the function that writes a conversation under a root.
STORES: dict[str, Callable[[Steps, Path], None]] = {
    "opencode": opencode,
    "kilo-cli": kilo,
    "goose": goose,
    "hermes": hermes,
    "openclaw": openclaw,
    "cline": cline,
    "continue": continue_cli,
    "openhands": openhands,
    "mistral-vibe": vibe,
}


def make_once(root: Path, write: Callable[[Path], object]) -> None:
    """A run that is interrupted leaves only a draft, which the next run replaces."""
    if not root.exists():
        draft = root.with_name(f"{root.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        write(draft)
        draft.rename(root)
