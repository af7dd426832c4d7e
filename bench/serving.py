"""Measures `tolka serve` beside file translation, and prints a Markdown table. See docs/performance.md."""

import argparse
import json
import re
import selectors
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import workloads


@dataclass(frozen=True)
class Server:
    port: int
    pid: int

    def metric(self, name: str) -> float:
        """The sum of the samples that start with `name`."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/metrics") as reply:
            lines = reply.read().decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))


@contextmanager
def serving(build: Path, *flags: str) -> Iterator[Server]:
    command = [str(build / "bin/tolka"), "serve", "--port=0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            log = ""
            while not (found := re.search(r"listening on .*:(\d+)\n", log)):
                log += process.stderr.readline() or sys.exit(log)
            yield Server(int(found[1]), process.pid)
        finally:
            process.terminate()
        log = process.stderr.read()
    if process.returncode != 0:
        sys.exit(f"The server ended with {process.returncode}:\n{log}")


def request_for(text: str) -> bytes:
    body = json.dumps({"q": text, "source": "en", "target": "de"}).encode()
    return b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def latencies(server: Server, requests: list[bytes], clients: int) -> list[float]:
    """Each client sends its next request when it has its answer. Plain sockets leave the server the cores."""
    waiting = requests[::-1]
    seconds: list[float] = []
    with selectors.DefaultSelector() as selector:
        states: dict[socket.socket, tuple[float, bytes]] = {}

        def send(client: socket.socket) -> None:
            if waiting:
                states[client] = (time.perf_counter(), b"")
                client.sendall(waiting.pop())

        for _ in range(clients):
            client = socket.create_connection(("127.0.0.1", server.port))
            selector.register(client, selectors.EVENT_READ, client)
            send(client)
        while len(seconds) < len(requests):
            for key, _ in selector.select():
                client = key.data
                start, reply = states[client]
                reply += client.recv(1 << 16) or sys.exit("The server closed a connection.")
                states[client] = (start, reply)
                head, _, body = reply.partition(b"\r\n\r\n")
                if body and b"Content-Length: %d\r" % len(body) in head:
                    if not head.startswith(b"HTTP/1.1 200"):
                        sys.exit(reply.decode())
                    seconds.append(time.perf_counter() - start)
                    send(client)
        for key in selector.get_map().values():
            key.data.close()
    return seconds


def file_speed(build: Path, flags: list[str], lines: list[str]) -> float:
    command = [str(build / "bin/tolka"), "translate", "--stats", *flags]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True)
    stats = json.loads(done.stderr.splitlines()[-1])
    return float(stats["output_tokens"] / stats["seconds"])


def table_row(
    arguments: argparse.Namespace, server: Server, model: Path, lines: list[str], clients: int
) -> str:
    requests = [request_for(line) for line in lines]
    latencies(server, requests[: 16 * clients], clients)
    files, speeds, seconds = [], [], []
    for _ in range(arguments.runs):
        files.append(file_speed(arguments.build, [f"--model={model}", f"--device={arguments.device}"], lines))
        tokens, start = server.metric("tolka_model_tokens_total"), time.perf_counter()
        seconds += latencies(server, requests, clients)
        elapsed = time.perf_counter() - start
        speeds.append((server.metric("tolka_model_tokens_total") - tokens) / elapsed)
    served, file = statistics.median(speeds), statistics.median(files)
    percentiles = statistics.quantiles(seconds, n=100)
    cells = [f"{clients}", f"{served:,.0f}"]
    cells += [f"{file:,.0f}", f"{served / file:.0%}"] if clients > 1 else ["-", "-"]
    cells += [f"{1000 * percentiles[rank - 1]:.1f}" for rank in (50, 99)]
    return f"| {' | '.join(cells)} |"


def add_folders(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="the folder of models/ and data/"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_folders(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--base-model", type=Path, help="default: the small model on a CPU, one trained briefly on a GPU"
    )
    parser.add_argument("--clients", type=int, nargs="+", help="default: 1 64 on a CPU, 1 256 1000 on a GPU")
    parser.add_argument(
        "--repeats", type=int, help="of the text in each run; default: 2 on a CPU, 10 on a GPU"
    )
    parser.add_argument("--runs", type=int, default=3, help="of each, in turn; the median counts")
    arguments = parser.parse_args()
    shared, base = arguments.shared, arguments.base_model
    on_gpu = arguments.device == "cuda"
    if on_gpu and not base:
        base = workloads.train_base_model(arguments.build, shared)
    repeats = arguments.repeats or (10 if on_gpu else 2)
    workload = workloads.base(shared, base) if base else workloads.small(shared, 1)
    print("| Clients | Tokens/s | From a file | Share | p50 ms | p99 ms |\n|---|---|---|---|---|---|")
    with serving(
        arguments.build, f"--model=en-de={workload.model}", f"--device={arguments.device}"
    ) as server:
        for clients in arguments.clients or ([1, 256, 1000] if on_gpu else [1, 64]):
            lines = workload.sources * repeats if clients > 1 else workload.sources[:300]
            print(table_row(arguments, server, workload.model, lines, clients), flush=True)


if __name__ == "__main__":
    main()
