"""Measures translation speed beside CTranslate2, and prints a Markdown table. See docs/performance.md."""

import argparse
import os
from pathlib import Path

import engines
import sacrebleu
import workloads
from engines import Job, Measurement


def cpu_jobs(shared: Path, base_model: Path | None) -> list[Job]:
    base = workloads.base(shared, base_model or workloads.download_base_model())
    return [
        Job(workloads.small(shared, 3), "cpu", "int8", 4),
        Job(workloads.small(shared, 1), "cpu", "int8", 4, one_at_a_time=True),
        Job(base.every(6), "cpu", "int8", 4),
        Job(base.every(30), "cpu", "int8", 4, one_at_a_time=True),
    ]


def gpu_jobs(shared: Path, base_model: Path | None, work: Path) -> list[Job]:
    base = (
        workloads.base(shared, base_model)
        if base_model
        else workloads.random_base(shared, work / "random-base")
    )
    return [
        Job(base, "cuda", "float16", 4),
        Job(base, "cuda", "float16", 1),
        Job(base.every(30), "cuda", "float16", 4, one_at_a_time=True),
    ]


def median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.tokens_per_second)[len(runs) // 2]


def bleu(run: Measurement, job: Job) -> str:
    references = job.workload.references
    return f"{sacrebleu.corpus_bleu(run.translations, [references]).score:.1f}" if references else "-"


def table_row(job: Job, arguments: argparse.Namespace, work: Path) -> str:
    rivals = [engines.tolka(arguments.build, job, arguments.threads)]
    # CTranslate2 cannot force each line to a length of its own.
    if not arguments.no_peer and not job.workload.lengths:
        rivals.append(engines.best_ctranslate2(job, arguments.threads, work))
    rounds = [[rival.measure(job) for rival in rivals] for _ in range(arguments.runs)]
    runs = [median(list(column)) for column in zip(*rounds, strict=True)]
    cells = [
        str(job),
        " / ".join(f"{run.tokens_per_second:,.0f}" for run in runs),
        f"{runs[0].tokens_per_second / runs[1].tokens_per_second:.2f}" if len(runs) > 1 else "-",
        " / ".join(f"{run.peak_megabytes:.0f}" for run in runs),
        " / ".join(bleu(run, job) for run in runs),
        rivals[-1].settings or "-",
    ]
    return f"| {' | '.join(cells)} |"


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
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--runs", type=int, default=3, help="of each engine, in turn; the median counts")
    parser.add_argument("--only", default="", help="run only the rows whose name holds these words")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.shared / "data").is_dir():
        parser.error(f"{arguments.shared} has no data/; docs/performance.md lists the files that are needed")

    work = arguments.build / "bench-data"
    if arguments.device == "cpu":
        jobs = cpu_jobs(arguments.shared, arguments.base_model)
    else:
        jobs = gpu_jobs(arguments.shared, arguments.base_model, work)
    print("| Work | Tokens/s, Tolka / CTranslate2 | Ratio | Peak MB | BLEU | CTranslate2's best settings |")
    print("|---|---|---|---|---|---|")
    for job in jobs:
        if arguments.only in str(job):
            print(table_row(job, arguments, work), flush=True)
    cold, warm = engines.start_up_seconds(arguments.build, jobs[-1])
    print(f"\nProcess start to first line, base: {cold:.2f} s with an empty cache, then {warm:.2f} s.")


if __name__ == "__main__":
    main()
