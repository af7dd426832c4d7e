"""Measures `tolka translate` on a GPU as a user meets it, in a new process, and prints a Markdown table."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

import serving
import workloads


def speed(build: Path, model: Path, lines: list[str], *flags: str) -> float:
    """Tokens a second, from the loaded model to the last line."""
    source = workloads.work_folder(build) / "first-file.txt"
    source.write_text("".join(line + "\n" for line in lines))
    command: list[str | Path] = [
        build / "bin/tolka",
        "translate",
        "-m",
        model,
        "-i",
        source,
        "--device=cuda",
        "--stats",
        *flags,
    ]
    done = subprocess.run([*command, f"--max-length={workloads.MAX_LENGTH}"], capture_output=True, check=True)
    stats = json.loads(done.stderr.splitlines()[-1])
    return float(stats["output_tokens"] / stats["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--runs", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()

    base = workloads.base(arguments.shared, workloads.train_base_model(arguments.build, arguments.shared))
    small = workloads.small(arguments.shared, 30)
    works = [("base", base.model, base.sources), ("base", base.model, 10 * base.sources)]
    print("| Model | Lines | `--raw` | Default |\n|---|---|---|---|")
    for name, model, lines in [*works, ("small", small.model, small.sources)]:
        # The first run fills the cache of kernels.
        runs = [
            [speed(arguments.build, model, lines, *flags) for _ in range(arguments.runs + 1)][1:]
            for flags in (["--raw"], [])
        ]
        raw, default = map(statistics.median, runs)
        print(f"| {name} | {len(lines):,} | {raw:,.0f} | {default:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
