"""The rows of translation, beside CTranslate2."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import limits
import peer_libraries
import sacrebleu
import sentencepiece
import workloads
from table import Engine, Measurement, Rival
from workloads import MAX_LENGTH, Workload, read_lines


@dataclass(frozen=True)
class Job:
    name: str
    # It may download or train a model, so only a job that runs calls it.
    make_workload: Callable[[], Workload]
    device: str
    precision: str
    beam: int
    one_at_a_time: bool = False

    @functools.cached_property
    def workload(self) -> Workload:
        return self.make_workload()

    def __str__(self) -> str:
        manner = "one line at a time" if self.one_at_a_time else "whole file"
        return f"{self.name}, {self.precision}, beam {self.beam}, {manner}"


def cpu_jobs(shared: Path, base_model: Path | None) -> list[Job]:
    base = functools.cache(lambda: workloads.base(shared, base_model or workloads.download_base_model()))
    return [
        Job("small", lambda: workloads.small(shared, 3), "cpu", "int8", 4),
        Job("small", lambda: workloads.small(shared, 1), "cpu", "int8", 4, one_at_a_time=True),
        Job("base", lambda: base().every(6), "cpu", "int8", 4),
        Job("base", lambda: base().every(30), "cpu", "int8", 4, one_at_a_time=True),
    ]


def gpu_jobs(shared: Path, base_model: Path | None, build: Path) -> list[Job]:
    base = functools.cache(
        lambda: workloads.base(shared, base_model or workloads.train_base_model(build, shared))
    )
    return [
        Job("base", base, "cuda", "float16", 4),
        Job("base", base, "cuda", "float16", 1),
        Job("base", lambda: base().every(30), "cuda", "float16", 4, one_at_a_time=True),
    ]


def _measure(engine: Engine, job: Job) -> Measurement:
    workload = job.workload
    # A GPU is warm only when it has met every batch size twice, and so has a graph for it.
    warm_up = 3 * len(workload.sources) if job.device == "cuda" and not job.one_at_a_time else 16
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "source"), Path(scratch, "target")
        source.write_text("".join(line + "\n" for line in workload.sources))
        flags = {"input": source, "output": target, "device": job.device, "precision": job.precision}
        flags |= {"beam": job.beam, "max-length": MAX_LENGTH, "warm-up-lines": warm_up}

        def bleu() -> str:
            return f"{sacrebleu.corpus_bleu(read_lines(target), [workload.references]).score:.1f} BLEU"

        words = [f"--{name}={value}" for name, value in flags.items()]
        return engine.run(words + ["--one-at-a-time"] * job.one_at_a_time, bleu)


def rivals(job: Job, build: Path, threads: int, has_peer: bool) -> list[Rival]:
    """Tolka has its default settings, but like its peer gives the model each line as it is."""
    flags = ["--raw", f"--model={job.workload.model}", f"--threads={threads}"]
    engines = [Engine([str(build / "bin/translate_speed"), *flags])]
    if has_peer:
        engines.append(_best_ctranslate2(job, build, threads))
    return [(engine.settings, functools.partial(_measure, engine, job)) for engine in engines]


def _pieces(model: Path, name: str) -> Path:
    return model / name if (model / name).exists() else model / "spiece.model"


def cpu_limit(job: Job, cores: limits.Cores, tokens: int) -> float | None:
    """For a search that ends with its best hypothesis, and whose attention is free."""
    model, lines = job.workload.model, len(job.workload.sources)
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(_pieces(model, "source.spm")))
    sources = sum(map(len, tokenizer.encode(job.workload.sources))) + lines
    encoder, decoder = limits.weights_of(model)
    return cores.limit(
        tokens,
        limits.Phase(encoder, sources, lines * job.one_at_a_time),
        limits.Phase(decoder, job.beam * tokens + lines, (tokens + lines) * job.one_at_a_time),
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


def _converted(job: Job, build: Path) -> Path:
    model = job.workload.model
    folder = workloads.for_ctranslate2(model, job.precision, build)
    for name in ("source.spm", "target.spm"):
        shutil.copyfile(_pieces(model, name), folder / name)
    return folder


def _best_ctranslate2(job: Job, build: Path, threads: int) -> Engine:
    """Tries the workers, the matrix library and the batch size in turn, and keeps the fastest of each."""
    script = [
        sys.executable,
        str(Path(__file__).with_name("ctranslate2_speed.py")),
        f"--model={_converted(job, build)}",
    ]
    libraries = peer_libraries.on(job.device, build)
    # The first of each list is where the search starts.
    names = list(libraries)
    if job.device == "cuda":
        splits, batches = [(4, 1), (2, 1), (1, 1)], [512, 256, 1024]
    else:
        splits, batches = [(threads, 1), (1, threads)], [16, 8, 32, 64]
    if job.one_at_a_time:
        splits, batches = [(1, threads), (1, 1)], [1]
    speeds: dict[str, float] = {}

    def engine(name: str, split: tuple[int, int], batch: int) -> Engine:
        flags = [f"--workers={split[0]}", f"--threads={split[1]}", f"--batch-size={batch}"]
        return Engine(
            script + flags,
            f"CTranslate2, {name}, {split[0]} x {split[1]} threads, batch {batch}",
            libraries[name],
        )

    def speed(candidate: Engine) -> float:
        if candidate.settings not in speeds:
            speeds[candidate.settings] = _measure(candidate, job).tokens_per_second
            print(f"  {candidate.settings}: {speeds[candidate.settings]:,.0f}", file=sys.stderr)
        return speeds[candidate.settings]

    split = max(splits, key=lambda split: speed(engine(names[0], split, batches[0])))
    name = max(names, key=lambda name: speed(engine(name, split, batches[0])))
    return max((engine(name, split, batch) for batch in batches), key=speed)
