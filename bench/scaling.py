"""Measures time and memory at the usual load and at ten times that. See docs/performance.md."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import serving
import table
import workloads

import documents

Cost = tuple[float, float]  # Seconds and peak megabytes.


def peak_megabytes(pid: int) -> float:
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) / 1024


def mean_of(costs: list[Cost]) -> Cost:
    seconds, megabytes = zip(*costs, strict=True)
    return statistics.mean(seconds), statistics.mean(megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", default="", help="the loads whose names have this text")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    small = workloads.small(arguments.shared, 1)
    flags = [f"--model={small.model}", f"--device={arguments.device}"]

    def translate(lines: list[str], length: int | None = None) -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "source")
            source.write_text("".join(line + "\n" for line in lines))
            command = [arguments.build / "bin/translate_speed", *flags, f"--input={source}"]
            command += ["--raw", f"--min-length={length}", f"--max-length={length}"] if length else []
            found = json.loads(table.output_of([*command, "--warm-up-lines=1"]))
        return found["seconds"], found["peak_kilobytes"] / 1024

    def document(extension: str, times: int) -> Cost:
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "source" + extension)
            documents.write(source, small.sources[:500] * times)
            command = [arguments.build / "bin/tolka", "translate", *flags, "--quiet", "--stats", "--to=de"]
            command += [f"--input={source}", f"--output={scratch}/out"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
                stats = json.loads(process.stderr.readlines()[-1] if process.stderr else "")
                return stats["seconds"], os.wait4(process.pid, 0)[2].ru_maxrss / 1024

    def serve(clients: int) -> Cost:
        requests = [serving.request_for(line) for line in (small.sources * 7)[: 10 * clients]]
        with serving.serving(arguments.build, f"--model=en-de={small.model}", flags[1]) as server:
            start = time.perf_counter()
            serving.latencies(server, requests, clients)
            return time.perf_counter() - start, peak_megabytes(server.pid)

    loads: dict[str, Callable[[int], Cost]] = {
        "1,000 lines": lambda times: translate(small.sources * times),
        "One line of 100 sentences": lambda times: translate([" ".join(small.sources[: 100 * times])]),
        "100 outputs of 20 tokens": lambda times: translate(small.sources[:100], 20 * times),
        "64 clients with 10 requests each": lambda times: serve(64 * times),
    }
    loads |= {f"500 sentences in {kind}": partial(document, kind) for kind in documents.WRITERS}
    print(
        "| The usual load | Seconds, usual / tenfold | Ratio | Peak MB, usual / tenfold |\n|---|---|---|---|"
    )
    for name, load in loads.items():
        if arguments.only not in name:
            continue
        # Equal work on both sides, since one short run is likelier than a long one to find the machine quiet.
        rounds = [(mean_of([load(1) for _ in range(10)]), load(10)) for _ in range(arguments.rounds)]
        usual, tenfold = map(min, zip(*rounds, strict=True))
        print(
            f"| {name} | {usual[0]:.2f} / {tenfold[0]:.2f} | {tenfold[0] / usual[0]:.1f} | "
            f"{usual[1]:.0f} / {tenfold[1]:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
