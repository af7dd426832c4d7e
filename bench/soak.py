"""Sets well-behaved and ill-behaved clients on a `tolka serve` of its own. See docs/performance.md."""

import argparse
import collections
import contextlib
import http.client
import json
import random
import re
import socket
import statistics
import struct
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workloads
from serving import Server, add_folders, request_for, serving
from websockets.sync.client import connect

IDLE_SECONDS = 3
MAX_BODY = 200_000
# Of the resident memory, from the run's second quarter to its last.
ALLOWED_GROWTH = 1.05


class Clients:
    """Each method is one visit. It throws if the server's answer is wrong or missing."""

    def __init__(self, server: Server, lines: list[str]) -> None:
        self.server = server
        self.lines = lines
        self.expected = {line: self.translate(line) for line in lines}

    def open(self, data: bytes) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", self.server.port), 120)
        client.sendall(data)
        return client

    def answer(self, client: socket.socket) -> tuple[int, dict[str, str]]:
        with http.client.HTTPResponse(client) as reply:
            reply.begin()
            return reply.status, json.loads(reply.read())

    def translate(self, text: str) -> str:
        with self.open(request_for(text)) as client:
            return self.answer(client)[1]["translatedText"]

    def sentence(self, chance: random.Random) -> None:
        line = chance.choice(self.lines)
        assert self.translate(line) == self.expected[line]

    def document(self, chance: random.Random) -> None:
        lines = chance.choices(self.lines, k=40)
        assert self.translate("\n".join(lines)) == "\n".join(map(self.expected.__getitem__, lines))

    def websocket(self, chance: random.Random) -> None:
        with connect(f"ws://127.0.0.1:{self.server.port}/translate", proxy=None) as opened:
            for line in chance.choices(self.lines, k=3):
                opened.send(line)
                assert opened.recv(120) == self.expected[line] + "\n"
            if chance.random() < 0.5:
                opened.send("\n".join(self.lines))

    def malformed(self, chance: random.Random) -> None:
        data = bytearray(request_for(chance.choice(self.lines)))
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(data))
            data[at : at + chance.randint(0, 2)] = chance.randbytes(chance.randint(0, 2))
        # Any answer will do, or the end of a request that seems unfinished.
        with self.open(bytes(data)) as client:
            client.settimeout(0.2)
            with contextlib.suppress(TimeoutError):
                assert re.match(rb"HTTP/1.1 [24]", client.recv(1 << 16))

    def oversized(self, chance: random.Random) -> None:
        with self.open(request_for("a" * chance.randint(MAX_BODY, 10 * MAX_BODY))) as client:
            assert self.answer(client)[0] == 413

    def slow(self, chance: random.Random) -> None:
        data = request_for(chance.choice(self.lines) * 9)
        start = chance.randrange(80)
        with self.open(data[:start]) as client, contextlib.suppress(ConnectionError):
            for at in range(start, start + 40 * IDLE_SECONDS):
                client.sendall(data[at : at + 1])
                time.sleep(0.25)
            raise AssertionError("a slow client was not let go")

    def vanishing(self, chance: random.Random) -> None:
        data = request_for(" ".join(chance.choices(self.lines, k=chance.choice([1, 2000]))))
        with self.open(data[: chance.choice([len(data), chance.randrange(len(data))])]) as client:
            time.sleep(chance.random() / 10)
            if chance.random() < 0.5:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def visit_until(end: float, visit: Callable[[random.Random], None], seed: int, pause: float) -> int:
    chance = random.Random(seed)
    count = 0
    while time.monotonic() < end:
        visit(chance)
        count += 1
        time.sleep(chance.random() * 2 * pause)
    return count


def resident_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folders(parser)
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    workload = workloads.small(arguments.shared, 1)
    flags = (f"--model={workload.model}", f"--idle-timeout={IDLE_SECONDS}", f"--max-body={MAX_BODY}")
    with serving(arguments.build, *flags, "--device=cpu") as server:
        clients = Clients(server, [line for line in workload.sources if ". " not in line][:200])
        # Each kind, with its number of clients and their mean pause.
        kinds = [(clients.sentence, 24, 0.5), (clients.document, 1, 2), (clients.websocket, 4, 1)]
        kinds += [(clients.malformed, 4, 0.1), (clients.oversized, 2, 0.3), (clients.slow, 24, 0)]
        kinds += [(clients.vanishing, 4, 0.3)]
        all_clients = [(visit, pause) for visit, count, pause in kinds for _ in range(count)]
        end = time.monotonic() + arguments.seconds
        with ThreadPoolExecutor(len(all_clients)) as pool:
            futures = [
                pool.submit(visit_until, end, visit, i, pause) for i, (visit, pause) in enumerate(all_clients)
            ]
            memory = []
            while time.monotonic() < end:
                memory.append(resident_megabytes(server))
                time.sleep(0.5)
        visits: collections.Counter[str] = collections.Counter()
        for (visit, _), future in zip(all_clients, futures, strict=True):
            visits[visit.__name__] += future.result()
        time.sleep(2 * IDLE_SECONDS)
        left = server.metric("tolka_requests_in_progress") + server.metric("tolka_connections") - 1
    size = len(memory) // 4
    quarters = [statistics.median(memory[i * size : (i + 1) * size]) for i in range(4)]
    print("Visits, all answered rightly:", ", ".join(f"{count:,} {name}" for name, count in visits.items()))
    print("Resident MB in each quarter:", ", ".join(f"{value:.1f}" for value in quarters))
    if left > 0 or quarters[3] > ALLOWED_GROWTH * quarters[1]:
        sys.exit(f"Memory grew, or something was left: {left:.0f} requests and connections.")


if __name__ == "__main__":
    main()
