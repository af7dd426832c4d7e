"""Measures decoding speed beside the peers, and prints a Markdown table. See docs/performance.md."""

import argparse
import os
from pathlib import Path

import generating
import table
import transcribing
import translating
import workloads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="the folder of models/ and data/"
    )
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--base-model", type=Path, help="default: a download on a CPU, random weights on a GPU"
    )
    parser.add_argument("--gpt2", type=Path, help="default: a download; random weights will do")
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--runs", type=int, default=3, help="of each engine, in turn; the median counts")
    parser.add_argument("--only", default="", help="run only the rows whose name holds these words")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.shared / "data").is_dir():
        parser.error(f"{arguments.shared} has no data/; docs/performance.md lists the files that are needed")

    work = arguments.build / "bench-data"
    work.mkdir(exist_ok=True)
    shared, device, only = arguments.shared, arguments.device, arguments.only
    setting = (arguments.build, arguments.threads, work, not arguments.no_peer)
    if device == "cpu":
        jobs = translating.cpu_jobs(shared, arguments.base_model)
    else:
        jobs = translating.gpu_jobs(shared, arguments.base_model, work)
    print(table.HEADING)
    for job in jobs:
        if only in str(job):
            print(table.row(str(job), translating.rivals(job, *setting), arguments.runs), flush=True)
    for streams in [1] if device == "cpu" else [1, 64]:
        if only in (name := f"gpt2, {streams} stream{'s' * (streams > 1)}"):
            model = arguments.gpt2 or workloads.download("openai-community/gpt2")
            print(
                table.row(name, generating.rivals(model, device, streams, *setting), arguments.runs),
                flush=True,
            )
    if device == "cpu" and only in (name := "whisper-base, under faster-whisper"):
        print(table.row(name, transcribing.rivals(shared / "data/speech/jfk.wav", *setting), arguments.runs))
    if only in "start":
        cold, warm = translating.start_up_seconds(arguments.build, jobs[-1])
        print(f"\nProcess start to first line, base: {cold:.2f} s with an empty cache, then {warm:.2f} s.")


if __name__ == "__main__":
    main()
