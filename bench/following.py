"""Rows I to K: the latency and cost of following transcripts."""

import random
import re
import resource
import select
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from corpus import Session
from measure import percentile
from report import Row
from services import Bench, Service, stream_of

SENT_AT = re.compile(rb"sent at ([\d.]+);")


def delays_ms(
    session: Session, receive: Callable[[], bytes], marker: bytes, runs: int
) -> list[float]:
    """Appends `runs` records, and times how long the follower takes to receive each `marker`."""
    delays, pause = [], random.Random(1)
    for _ in range(runs):
        time.sleep(pause.uniform(0.01, 0.04) if runs > 50 else pause.uniform(0.5, 1))
        began, received = time.perf_counter(), b""
        session.append("one more " * 200 + "the end")
        while marker not in received:
            received += receive()
        delays.append((time.perf_counter() - began) * 1000)
    return delays


def stream_delays_ms(
    service: Service, path: str, session: Session, marker: bytes, runs: int
) -> list[float]:
    with service.follow(path) as stream:
        while select.select([stream], [], [], 1)[0]:
            stream.recv(1 << 20)  # discard whatever the stream sends when it opens
        return delays_ms(session, lambda: stream.recv(1 << 20), marker, runs)


def append_to_follower(bench: Bench) -> Iterator[Row]:
    small, medians = bench.corpus.small(), {}
    for size, config in (("10 MB", small), ("large", bench.corpus.large())):
        session = config.session
        with session.restored(), bench.indexed_loggia(config) as service:
            delays = stream_delays_ms(service, stream_of(session), session, b"the end", 400)
        medians[size], work = statistics.median(delays), f"Append to follower, {size} file"
        yield Row("I", f"{work}, median", "ms", medians[size], "<=", 2.2)
        yield Row("I", f"{work}, p99", "ms", percentile(delays, 99), "<=", 2.8)
    session, work = small.session, "Append to follower, 10 MB file, median"
    command = ["tail", "-n0", "-f", str(session.path)]
    with session.restored(), subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as tail:
        output = tail.stdout
        assert output
        time.sleep(0.2)
        baseline = statistics.median(
            delays_ms(session, lambda: output.read(1 << 20), b"the end", 100)
        )
        tail.kill()
    yield Row("I", work, "ms", medians["10 MB"], beside=("`tail -f`", baseline))
    if bench.has_peer("the-loop"):
        with session.restored(), bench.the_loop(small) as service:
            service.register(session)
            path = "/api/v1/stream?transcript=github:octo/shop%2335"
            peer = statistics.median(stream_delays_ms(service, path, session, b"transcript", 20))
        yield Row("I", work, "ms", medians["10 MB"], "<=", 1 / 50, ("the-loop", peer))


def write_each_second(sessions: list[Session], seconds: int) -> None:
    began = time.monotonic()
    for step in range(seconds * len(sessions)):
        time.sleep(max(0, began + step / len(sessions) - time.monotonic()))
        sessions[step % len(sessions)].append(f"{'one more ' * 40} sent at {time.monotonic()};")


def many_followers(bench: Bench) -> Iterator[Row]:
    config, count, seconds = bench.corpus.make(100, 0.1), int(10_000 * bench.corpus.scale), 15
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as stack:
        for session in config.sessions:
            stack.enter_context(session.restored())
        service, ready = stack.enter_context(bench.indexed_loggia(config)), select.epoll()
        streams: dict[int, socket.socket] = {}
        for n in range(count):
            stream = stack.enter_context(service.follow(stream_of(config.sessions[n % 100])))
            streams[stream.fileno()] = stream
            ready.register(stream, select.EPOLLIN)
        writer = threading.Thread(target=write_each_second, args=(config.sessions, seconds))
        writer.start()
        delays: list[float] = []
        deadline = time.monotonic() + seconds + 10
        while len(delays) < count * seconds and time.monotonic() < deadline:
            for number, _ in ready.poll(1):
                times = SENT_AT.findall(streams[number].recv(65536))
                delays += [(time.monotonic() - float(sent)) * 1000 for sent in times]
        writer.join()
        peak = service.peak_megabytes()
    work = f"{count:,} followers of 100 files"
    yield Row("J", f"{work}, entries missed", "", abs(count * seconds - len(delays)), "<=", 0)
    yield Row("J", f"{work}, p99", "ms", percentile(delays, 99), "<=", 250)
    yield Row("J", f"{work}, peak memory", "MB", peak, "<=", 200)


def memory_while_following(bench: Bench) -> Iterator[Row]:
    large, sizes = bench.corpus.large(), random.Random(1)
    session = large.session
    with session.restored(), bench.indexed_loggia(large) as service:
        stream_delays_ms(service, stream_of(session), session, b"the end", 400)
        work = "Peak memory, indexing and following the large file"
        yield Row("K", work, "MB", service.peak_megabytes(), "<=", 80)
        for _ in range(40):
            session.append(*(f"burst {n} " * 100 for n in range(sizes.randrange(100, 4000))))
            time.sleep(0.6)
        service.await_rest()
        yield Row(
            "K", "The same, after bursts of appends", "MB", service.peak_megabytes(), "<=", 80
        )


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "I": append_to_follower,
    "J": many_followers,
    "K": memory_while_following,
}
