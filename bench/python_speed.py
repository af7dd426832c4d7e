"""Measures the Python package beside the command, on the same lines. See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

import workloads

# As `--stats` does, it times all from reading the lines to writing their translations.
SCRIPT = """
import json, sys, time, tolka
translator = tolka.Translator(sys.argv[1], device=sys.argv[2])
start = time.perf_counter()
results = translator.translate(sys.stdin.read().splitlines())
print(*results, sep="\\n", flush=True)
stats = {"seconds": time.perf_counter() - start, "output_tokens": sum(each.token_count for each in results)}
print(json.dumps(stats), file=sys.stderr)
"""


def speed(command: list[str], text: str, folder: Path) -> float:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True, cwd=folder)
    stats = json.loads(done.stderr.splitlines()[-1])
    return float(stats["output_tokens"] / stats["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="a build with TOLKA_PYTHON on")
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="the folder of models/ and data/"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--runs", type=int, default=7, help="of each, in turn; the median counts")
    arguments = parser.parse_args()
    workload = workloads.small(arguments.shared, 1 if arguments.device == "cpu" else 100)
    model, text = str(workload.model.resolve()), "".join(line + "\n" for line in workload.sources)
    program = str((arguments.build / "bin/tolka").resolve())
    commands = [
        [program, "translate", "-m", model, "--device", arguments.device, "--stats"],
        [sys.executable, "-c", SCRIPT, model, arguments.device],
    ]
    rounds = [
        [speed(each, text, arguments.build / "python") for each in commands] for _ in range(arguments.runs)
    ]
    command, package = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"Tokens/s: {command:,.0f} by the command, and {package:,.0f} by Python ({package / command:.1%})")


if __name__ == "__main__":
    main()
