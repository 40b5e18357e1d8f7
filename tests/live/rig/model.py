"""The HTTP server that the harnesses take for their model's API."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .apis import ENCODERS, PROMPT
from .script import Api, Json, decide

PATH_ENDINGS: dict[str, Api] = {
    "/messages": "anthropic",
    "/responses": "responses",
    "/completions": "chat",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
}
FAILURE = "Mock failure"


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._gates: dict[str, threading.Event] = {}
        # These are the bodies of the requests so far, which hold all that the model was told.
        self.requests: list[str] = []

    def has_read(self, text: str) -> bool:
        return any(text in request for request in self.requests)

    def gate(self, name: str) -> threading.Event:
        return self._gates.setdefault(name, threading.Event())

    def release(self, name: str) -> None:
        """Lets the model reply to `~wait NAME`. The request need not have arrived yet."""
        self.gate(name).set()


@contextmanager
def serve() -> Iterator[Model]:
    """Runs the server on a free loopback port."""
    with Model() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests out of the tests' output."""

    def handle(self) -> None:
        # A harness closes the connection when it is interrupted.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self.send_json(404, {})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        api = next((api for end, api in PATH_ENDINGS.items() if path.endswith(end)), None)
        if api is None:
            # The only other requests that need an answer are those that count tokens.
            self.send_json(200, {"input_tokens": PROMPT, "totalTokens": PROMPT})
            return
        self.server.requests.append(body.decode())
        request = json.loads(body)
        reply = decide(request, api)
        if reply.gate:
            self.server.gate(reply.gate).wait()
        events = ENCODERS[api](reply, request.get("model", "mock"))
        if reply.status != 200:
            error = {"type": "api_error", "code": reply.status, "message": FAILURE}
            self.send_json(reply.status, {"type": "error", "error": error})
        elif path.endswith(":generateContent"):
            self.send_json(200, next(events))
        else:
            self.send_stream(events, api)

    def send_json(self, status: int, body: Json) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def send_stream(self, events: Iterator[Json], api: Api) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if api == "chat":
            self.wfile.write(b"data: [DONE]\n\n")
