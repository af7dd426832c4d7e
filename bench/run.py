"""Measures speed beside the peers, and prints a Markdown table. See docs/performance.md."""

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import generating
import limits
import table
import training
import transcribing
import translating
import workloads

# Each prints a table of its own. It has a process of its own too, so that it finds the GPU's memory free.
GPU_SCRIPTS = {
    "real sizes: qwen3-8b, llama-3.2-1b": "real_sizes.py",
    "embedding: bert-large": "embedding.py",
    "a large translator: madlad-3b": "large_translator.py",
    "fine-tuning: llama-3.2-1b, nllb-600m, qwen3-8b": "fine_tuning.py",
    "a first file": "first_file.py",
    "cliffs": "gpu_cliffs.py",
}


def run_gpu_scripts(arguments: argparse.Namespace) -> None:
    for name, script in GPU_SCRIPTS.items():
        if arguments.only not in name:
            continue
        print(f"\n{name.capitalize()}\n", flush=True)
        flags = [f"--build={arguments.build}"]
        if script not in ("gpu_cliffs.py", "fine_tuning.py"):
            flags.append(f"--runs={arguments.runs}")
        if script not in ("gpu_cliffs.py", "real_sizes.py"):
            flags.append(f"--shared={arguments.shared}")
        subprocess.run([sys.executable, Path(__file__).with_name(script), *flags], check=True)


def measure(arguments: argparse.Namespace, device: str, trainer: training.Bench) -> None:
    shared, only, on_cpu = arguments.shared, arguments.only, device == "cpu"
    setting = (arguments.build, arguments.threads, not arguments.no_peer)
    cores = limits.Cores(arguments.build, arguments.threads)

    def show(name: str, rivals: list[table.Rival], cpu_limit: table.Limit) -> None:
        print(
            table.row(name, rivals, arguments.runs, cpu_limit if on_cpu else limits.on_gpu(name)), flush=True
        )

    if on_cpu:
        jobs = translating.cpu_jobs(shared, arguments.base_model)
    else:
        jobs = translating.gpu_jobs(shared, arguments.base_model, arguments.build)
    for job in jobs:
        if only in (name := str(job)):
            show(
                name, translating.rivals(job, *setting), functools.partial(translating.cpu_limit, job, cores)
            )
    for streams in [1] if on_cpu else [1, 64]:
        if only in (name := f"gpt2, {streams} stream{'s' * (streams > 1)}"):
            model = arguments.gpt2 or workloads.download("openai-community/gpt2")
            rivals = generating.rivals(model, device, streams, *setting)
            show(name, rivals, functools.partial(generating.cpu_limit, model, cores))
    for chat in generating.CHAT_JOBS if on_cpu else []:
        if only in (name := str(chat)):
            show(name, chat.rivals(shared, *setting), lambda _: None)
    if on_cpu and only in (name := "whisper-base, under faster-whisper"):
        rivals = transcribing.rivals(shared / "data/speech/jfk.wav", *setting)
        show(name, rivals, functools.partial(transcribing.cpu_limit, cores))
    for preset in [] if on_cpu else ["gpt2", "base"]:
        if only in (name := f"train {preset}"):
            show(name, trainer.gpu_rivals(preset, arguments.gpt2), lambda _: None)
    if not on_cpu and only in "train Multi30k":
        print(f"\n{trainer.multi30k()}", flush=True)
    if only in "start":
        cold, warm = translating.start_up_seconds(arguments.build, jobs[-1])
        print(f"\nProcess start to first line, base: {cold:.2f} s with an empty cache, then {warm:.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="the folder of models/ and data/"
    )
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], help="default: the CPU, and a GPU if there is one"
    )
    parser.add_argument(
        "--base-model", type=Path, help="default: a download on a CPU, trained briefly on a GPU"
    )
    parser.add_argument("--gpt2", type=Path, help="default: a download; random weights will do")
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--runs", type=int, default=3, help="of each engine, in turn; the median counts")
    parser.add_argument("--only", default="", help="run only the rows whose name holds these words")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.shared / "data").is_dir():
        parser.error(f"{arguments.shared} has no data/; docs/performance.md lists the files that are needed")

    devices = ["cpu", "cuda"] if shutil.which("nvidia-smi") else ["cpu"]
    for device in [arguments.device] if arguments.device else devices:
        print(f"\nOn {device}:\n\n{table.HEADING}")
        with tempfile.TemporaryDirectory() as scratch:
            measure(arguments, device, training.Bench(arguments, device, Path(scratch)))
        if device == "cuda":
            run_gpu_scripts(arguments)


if __name__ == "__main__":
    main()
