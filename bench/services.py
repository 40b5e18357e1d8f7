"""Starts the servers to measure, each on loopback with an empty environment and a new home."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus import Config, Corpus, Session
from measure import median_of, milliseconds

TAIL = "/api/v1/sessions/transcript?ref=github:octo/shop%2335"


def lines_of(session: Session) -> str:
    return f"/api/v1/transcripts/{session.id}/lines"


def stream_of(session: Session) -> str:
    return f"/api/v1/transcripts/{session.id}/stream"


class Service:
    def __init__(self, process: subprocess.Popen[bytes], port: int, home: Path) -> None:
        self.process, self.port, self.home = process, port, home
        self.url = f"http://127.0.0.1:{port}"
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self.started = self.used = time.monotonic()
        self.token: str | None = None

    def is_answering(self) -> bool:
        """A connection is not enough, because a program may briefly listen to test its port."""
        try:
            self.connection.request("GET", "/api/v1/health")
            self.connection.getresponse().read()
        except ConnectionError:
            self.connection.close()
            return False
        return True

    def open(self, path: str, body: object = None) -> http.client.HTTPResponse:
        if time.monotonic() - self.used > 4:
            self.connection.close()  # the service may have closed an idle connection
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        sent = None if body is None else json.dumps(body)
        self.connection.request("POST" if sent else "GET", path, sent, headers)
        response = self.connection.getresponse()
        self.used = time.monotonic()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {response.read()[:200]!r}")
        return response

    def get(self, path: str) -> bytes:
        return self.open(path).read()

    def answer_ms(self, path: str, runs: int) -> float:
        return median_of(runs, lambda: milliseconds(lambda: self.get(path)))

    def json(self, path: str, body: object = None) -> Any:
        return json.loads(self.open(path, body).read())

    def register(self, session: Session) -> None:
        body = {"ref": "github:octo/shop#35", "harness": "claude", "cwd": session.cwd}
        self.open("/api/v1/sessions/register", body | {"harnessSessionId": session.id}).read()

    def follow(self, path: str) -> socket.socket:
        """Opens an event stream, and returns its socket once the response headers arrive."""
        stream = socket.create_connection(("127.0.0.1", self.port), timeout=600)
        bearer = f"Authorization: Bearer {self.token}\r\n" if self.token else ""
        stream.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{bearer}\r\n".encode())
        if not (answer := stream.recv(65536)).startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{path}: {answer[:300]!r}")
        return stream

    def await_first_pass(self) -> None:
        while self.json("/api/v1/transcripts?limit=1")["indexing"]:
            time.sleep(0.01)

    def await_search_index(self, prefix: str = "/api/v1") -> None:
        while self.json(f"{prefix}/search?q=nothing")["indexing"]:
            time.sleep(0.1)

    def idle_percent(self, seconds: int) -> float:
        before = self.processor_seconds()
        time.sleep(seconds)
        return (self.processor_seconds() - before) / seconds * 100

    def await_rest(self) -> None:
        """Waits until the service has no background work left."""
        while self.idle_percent(1) > 3 or self.is_waiting_for_disk():
            pass

    def is_waiting_for_disk(self) -> bool:
        """A sync can take seconds, during which the service uses no processor time."""
        states = ["ps", "-L", "-o", "state=", "-p", str(self.process.pid)]
        return "D" in subprocess.check_output(states, text=True)

    def age_ms(self) -> float:
        return (time.monotonic() - self.started) * 1000

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(command: list[str], env: dict[str, str], port: int, home: Path) -> Iterator[Service]:
    env = env | {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    with (home / "log").open("ab") as log:
        process = subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log)
    service = Service(process, port, home)
    try:
        deadline = time.monotonic() + 900
        while not service.is_answering():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{(home / 'log').read_text()}")
            time.sleep(0.002)
        yield service
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


@dataclass(frozen=True)
class Bench:
    binary: Path
    peers: Path | None
    corpus: Corpus
    scratch: Path

    def new_home(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def has_peer(self, program: str) -> bool:
        return self.peers is not None and (self.peers / "bin" / program).exists()

    @contextmanager
    def loggia(
        self,
        config: Config,
        home: Path | None = None,
        flags: Sequence[str] = (),
        token: str = "",
    ) -> Iterator[Service]:
        home, port = home or self.new_home(), free_port()
        command = [str(self.binary), "serve", "--listen", f"127.0.0.1:{port}", "--data-dir", "data"]
        env = {"CLAUDE_CONFIG_DIR": str(config.path), "LOGGIA_TOKEN": token}
        with running([*command, *flags], env, port, home) as service:
            service.token = (home / "data" / "owner.token").read_text().strip()
            yield service

    @contextmanager
    def indexed_loggia(self, config: Config, flags: Sequence[str] = ()) -> Iterator[Service]:
        """Gives a node that has finished indexing, for the rows that measure a running service."""
        with self.loggia(config, flags=flags) as service:
            service.await_search_index()
            yield service

    @contextmanager
    def gateway(self, database: str | None = None) -> Iterator[Service]:
        home, port = self.new_home(), free_port()
        env = {"LOGGIA_DATABASE": database, "LOGGIA_AUDIT_KEY": "5e" * 32} if database else {}
        create = [str(self.binary), "token", "create", "--role", "admin"]
        admin = subprocess.check_output(create, env=env | {"HOME": str(home)}, text=True).strip()
        command = [str(self.binary), "gateway", "--listen", f"127.0.0.1:{port}"]
        with running(command, env, port, home) as service:
            service.token = admin
            yield service

    @contextmanager
    def agentsview(self, config: Config) -> Iterator[Service]:
        home, port = self.new_home(), free_port()
        env = {
            "CLAUDE_PROJECTS_DIR": str(config.path / "projects"),
            "AGENTSVIEW_DATA_DIR": str(home / "data"),
            "AGENTSVIEW_TELEMETRY_ENABLED": "0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        }
        command = [f"{self.peers}/bin/agentsview", "serve", "--host", "127.0.0.1"]
        command += ["--port", str(port), "--no-browser", "--no-update-check"]
        with running(command, env, port, home) as service:
            yield service

    @contextmanager
    def the_loop(self, config: Config) -> Iterator[Service]:
        home, port = self.new_home(), free_port()
        settings = {"host": "127.0.0.1", "port": port, "hostIngresses": False}
        (home / ".the-loop").mkdir()
        (home / ".the-loop" / "cli-config.yaml").write_text(
            json.dumps({"service": settings | {"mcp": {"enabled": False}}})
        )
        command = [f"{self.peers}/bin/python", "-m", "the_loop.api.serve"]
        with running(command, {"CLAUDE_CONFIG_DIR": str(config.path)}, port, home) as service:
            yield service

    def ccusage(self, config: Config) -> Any:
        node = Path(str(shutil.which("node"))).parent
        env = {"HOME": str(self.new_home()), "PATH": f"{node}:/usr/bin:/bin"}
        command = [f"{self.peers}/bin/ccusage", "daily", "--offline", "--json"]
        return json.loads(
            subprocess.check_output(command, env=env | {"CLAUDE_CONFIG_DIR": str(config.path)})
        )

    @contextmanager
    def nginx(self, document: bytes) -> Iterator[Service]:
        """Serves `document` at /document, on every core and with sendfile, as Debian sets it up."""
        port = free_port()
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            home.chmod(0o755)  # its workers may drop to another user
            (home / "document").write_bytes(document)
            kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            temporary = " ".join(f"{kind}_temp_path {home}/{kind};" for kind in kinds)
            (home / "nginx.conf").write_text(
                f"daemon off; worker_processes auto; pid {home}/pid; events {{}}"
                f"http {{ access_log off; sendfile on; tcp_nopush on; {temporary}"
                f"server {{ listen 127.0.0.1:{port}; root {home}; }} }}"
            )
            command = [str(shutil.which("nginx")), "-e", "stderr", "-c", f"{home}/nginx.conf"]
            with running(command, {}, port, home) as service:
                yield service
