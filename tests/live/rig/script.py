"""Decides what the model replies, from directives in the prompt.

The newest prompt that has directives is the script, and each directive gives one reply:

    ~say TEXT         Reply with the text.
    ~think TEXT       Think the text, and reply "Done." Only the chat API has this.
    ~wait NAME        Reply "Thought it over." once the test releases this name.
    ~run COMMAND      Call the shell tool. Every harness asks for permission to run `touch`.
    ~ask              Ask the person a question. Codex allows that only in plan mode.
    ~plan             Propose a plan, in the form that Codex expects.
    ~error STATUS     Fail with this HTTP status.
    ~call TOOL JSON   Call the tool whose name ends in TOOL. A list makes parallel calls.

When the directives run out, the model replies "Done."
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
Api = Literal["anthropic", "responses", "chat", "gemini"]

# Harnesses wrap prompts in tags, so a directive's argument also ends at a `<`.
DIRECTIVE = re.compile(r"~(say|think|wait|run|ask|plan|error|call)\b ?([^\n<~]*)")
QUESTION = "Which database?"
ANSWERS = ["SQLite", "Postgres"]
PLAN = "# Plan\n1. Fix the cart\n2. Add a test"
TITLE = "Mock session"


@dataclass
class Reply:
    text: str = ""
    thinking: str = ""
    tool: str = ""
    calls: list[Json] = field(default_factory=list)  # These are the arguments of each call.
    gate: str = ""  # The reply is held back until the test releases this name.
    status: int = 200


def call_directive(tool: str, arguments: Json | list[Json]) -> str:
    """Writes a `~call`. Directives in its arguments stay hidden until a subagent is given them."""
    text = json.dumps(arguments).replace("~", r"\u007e").replace("<", r"\u003c")
    return f"~call {tool} {text}"


def decide(request: Json, api: Api) -> Reply:
    """Finds the next reply. Each request holds the whole conversation, so no state is kept."""
    inline = [item for item in request.get("input", []) if item.get("type") == "additional_tools"]
    tools = tool_names([request.get("tools"), inline])
    if not tools:
        # Only side requests, such as those for a title or a summary, offer no tools.
        return Reply(TITLE)
    pending: list[tuple[str, str]] = []
    for prompt in prompts_and_replies(request):
        if prompt is None:
            pending = pending[1:]
        elif directives := DIRECTIVE.findall(prompt):
            pending = directives
    if not pending:
        return Reply("Done.")
    verb, argument = pending[0]
    return obey(verb, argument.strip(), tools, api)


def prompts_and_replies(request: Json) -> Iterator[str | None]:
    """Yields each text that was sent to the model, and None for each of its replies."""
    for item in request.get("messages") or request.get("input") or request.get("contents") or []:
        role = item.get("role")
        if role in ("assistant", "model") or item.get("type", "").endswith("_call"):
            yield None
        elif role != "tool":
            parts = item.get("content") or item.get("parts") or []
            if isinstance(parts, str):
                yield parts
            else:
                yield from (part.get("text", "") for part in parts)


def tool_names(node: Any) -> set[str]:
    """Lists the tools on offer. A tool in a Responses namespace is named `namespace.name`."""
    if isinstance(node, list):
        return {name for child in node for name in tool_names(child)}
    if not isinstance(node, dict):
        return set()
    if node.get("type") == "namespace":
        return {f"{node['name']}.{name}" for name in tool_names(node["tools"])}
    if "name" in node:
        return {node["name"]}
    return tool_names([node.get(key) for key in ("tools", "function", "functionDeclarations")])


def obey(verb: str, argument: str, tools: set[str], api: Api) -> Reply:
    match verb:
        case "say":
            return Reply(argument)
        case "think":
            return Reply("Done.", thinking=argument)
        case "wait":
            return Reply("Thought it over.", gate=argument)
        case "plan":
            return Reply(f"<proposed_plan>\n{PLAN}\n</proposed_plan>")
        case "error":
            return Reply(status=int(argument))
        case "run":
            return run(argument, tools, api)
        case "ask":
            return ask(tools, api)
        case _:
            name, _, text = argument.partition(" ")
            calls = json.loads(text or "{}")
            calls = calls if isinstance(calls, list) else [calls]
            return Reply(tool=full_name(name, tools), calls=calls)


def full_name(ending: str, tools: set[str]) -> str:
    return min((tool for tool in tools if tool.endswith(ending)), key=len, default=ending)


def run(command: str, tools: set[str], api: Api) -> Reply:
    if api != "responses":
        if "Execute" in tools:
            risk = {"summary": "Run it", "riskLevel": "medium", "riskLevelReason": "It writes."}
            return Reply(tool="Execute", calls=[{"command": command, **risk}])
        name = min(tools & {"Bash", "bash", "run_shell_command", "shell"})
        return Reply(tool=name, calls=[{"command": command, "description": "Run a command"}])
    call: Json = {"cmd": command, "yield_time_ms": 30_000}
    if command.startswith("touch"):
        # Codex asks for permission only when the model wants to leave the sandbox.
        call |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return Reply(tool="exec_command", calls=[call])


def ask(tools: set[str], api: Api) -> Reply:
    options = [{"label": answer, "description": f"Use {answer}"} for answer in ANSWERS]
    question: Json = {"question": QUESTION, "header": "Database", "options": options}
    match api:
        case "anthropic":
            name, extra = "AskUserQuestion", Json(multiSelect=False)
        case "responses":
            name, extra = full_name("request_user_input", tools), {"id": "db"}
        case "gemini":
            name, extra = "ask_user", {"type": "choice"}
        case "chat" if "ask_user" not in tools:
            name, extra = min(tools & {"question", "ask_user_question", "AskUserQuestion"}), {}
        case "chat":
            form = {"properties": {"db": {"type": "string", "enum": ANSWERS}}}
            return Reply(tool="ask_user", calls=[{"message": QUESTION, "requestedSchema": form}])
    return Reply(tool=name, calls=[{"questions": [question | extra]}])
