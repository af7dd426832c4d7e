"""Starts Tolka or CTranslate2 on a workload, each in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from workloads import MAX_LENGTH, Workload, read_lines


@dataclass(frozen=True)
class Job:
    workload: Workload
    device: str
    precision: str
    beam: int
    one_at_a_time: bool = False

    def __str__(self) -> str:
        manner = "one line at a time" if self.one_at_a_time else "whole file"
        return f"{self.workload.name}, {self.precision}, beam {self.beam}, {manner}"


@dataclass(frozen=True)
class Measurement:
    tokens_per_second: float
    peak_megabytes: float
    translations: list[str]


@dataclass(frozen=True)
class Engine:
    command: list[str]
    settings: str = ""
    environment: dict[str, str] = field(default_factory=dict)

    def measure(self, job: Job) -> Measurement:
        workload = job.workload
        # A GPU is warm only when it has met every batch size.
        warm_up = len(workload.sources) if job.device == "cuda" and not job.one_at_a_time else 16
        with tempfile.TemporaryDirectory() as scratch:
            source, target, lengths = (Path(scratch, name) for name in ("source", "target", "lengths"))
            source.write_text("".join(line + "\n" for line in workload.sources))
            flags = {"input": source, "output": target, "device": job.device, "precision": job.precision}
            flags |= {"beam": job.beam, "max-length": MAX_LENGTH, "warm-up-lines": warm_up}
            if workload.lengths:
                lengths.write_text(" ".join(map(str, workload.lengths)))
                flags["lengths"] = lengths
            command = self.command + [f"--{name}={value}" for name, value in flags.items()]
            command += ["--one-at-a-time"] * job.one_at_a_time
            done = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
            if done.returncode != 0:
                sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
            found = json.loads(done.stdout)
            return Measurement(
                found["tokens"] / found["seconds"], found["peak_kilobytes"] / 1024, read_lines(target)
            )


def tolka(build: Path, job: Job, threads: int) -> Engine:
    """With its default settings."""
    return Engine(
        [str(build / "bin/translate_speed"), f"--model={job.workload.model}", f"--threads={threads}"]
    )


def start_up_seconds(build: Path, job: Job) -> tuple[float, float]:
    """From starting `tolka translate` to its first line: with an empty cache, and with a filled one."""
    command = [str(build / "bin/tolka"), "translate", "--quiet", f"--model={job.workload.model}"]
    command += [f"--device={job.device}", f"--precision={job.precision}", "--max-length=16"]

    def once(cache: str) -> float:
        start = time.perf_counter()
        environment = os.environ | {"TOLKA_CACHE": cache, "CUDA_CACHE_DISABLE": "1"}
        with subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(job.workload.sources[0].encode() + b"\n")
            process.stdin.flush()
            process.stdout.readline()
            seconds = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"{' '.join(command)} failed")
        return seconds

    with tempfile.TemporaryDirectory() as cache:
        return once(cache), min(once(cache) for _ in range(3))


def _converted(job: Job, work: Path) -> Path:
    model = job.workload.model
    folder = work / f"ctranslate2-{model.name}-{job.precision}"
    if not (folder / "target.spm").exists():
        import ctranslate2

        ctranslate2.converters.TransformersConverter(str(model)).convert(
            str(folder), quantization=job.precision, force=True
        )
        for name in ("source.spm", "target.spm"):
            shutil.copyfile(
                model / name if (model / name).exists() else model / "spiece.model", folder / name
            )
    return folder


def best_ctranslate2(job: Job, threads: int, work: Path) -> Engine:
    """Tries the workers, the matrix library and the batch size in turn, and keeps the fastest of each."""
    script = [
        sys.executable,
        str(Path(__file__).with_name("ctranslate2_speed.py")),
        f"--model={_converted(job, work)}",
    ]
    libraries = {
        "oneDNN": {"CT2_USE_MKL": "0"},
        "MKL": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "0"},
        "MKL packed": {"CT2_USE_MKL": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
        "cuBLAS": {},
    }
    # The first of each list is where the search starts.
    if job.device == "cuda":
        names, splits, batches = ["cuBLAS"], [(4, 1), (2, 1), (1, 1)], [256, 512, 1024]
    else:
        names, splits, batches = (
            ["oneDNN", "MKL", "MKL packed"],
            [(threads, 1), (1, threads)],
            [16, 8, 32, 64],
        )
    if job.one_at_a_time:
        splits, batches = [(1, threads), (1, 1)], [1]
    speeds: dict[str, float] = {}

    def engine(name: str, split: tuple[int, int], batch: int) -> Engine:
        flags = [f"--workers={split[0]}", f"--threads={split[1]}", f"--batch-size={batch}"]
        return Engine(
            script + flags, f"{name}, {split[0]} x {split[1]} threads, batch {batch}", libraries[name]
        )

    def speed(candidate: Engine) -> float:
        if candidate.settings not in speeds:
            speeds[candidate.settings] = candidate.measure(job).tokens_per_second
            print(f"  CTranslate2, {candidate.settings}: {speeds[candidate.settings]:,.0f}", file=sys.stderr)
        return speeds[candidate.settings]

    split = max(splits, key=lambda split: speed(engine(names[0], split, batches[0])))
    name = max(names, key=lambda name: speed(engine(name, split, batches[0])))
    return max((engine(name, split, batch) for batch in batches), key=speed)
