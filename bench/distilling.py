"""Distills Multi30k or a large corpus, or aligns one. See docs/performance.md."""

import argparse
import contextlib
import json
import random
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import workloads


def multi30k_config(data: Path) -> dict[str, object]:
    config: dict[str, object] = {"from": "en", "to": "de"}
    for section, name in {"train": "train.{}.gz", "valid": "val.{}", "test": "test2016.{}"}.items():
        config[section] = {"source": str(data / name.format("en")), "target": str(data / name.format("de"))}
    return config


def large_config(data: Path, work: Path, pairs: int) -> dict[str, object]:
    """Each pair joins two of Multi30k's. The models and their short training are the same at any size."""
    for language in ("en", "de"):
        lines = workloads.read_lines(data / f"train.{language}.gz")
        chance = random.Random(1)
        with (work / language).open("w") as file:
            for _ in range(pairs):
                print(*chance.choices(lines, k=2), file=file)
    recipe = {"steps": 600, "batch-tokens": 10240, "valid-every": 600}
    return multi30k_config(data) | {
        "train": {"source": "en", "target": "de"},
        "vocabulary": {"size": 8000},
        "backward": recipe | {"preset": "tiny"},
        "teacher": recipe | {"preset": "tiny"},
        "decode": {"beam": 4},
        "student": recipe | {"preset": "student-tiny"},
        "student-tuned": {"steps": 100, "valid-every": 100},
    }


def run_watched(command: list[str], work: Path) -> dict[str, float]:
    """Returns each stage's peak of resident memory, in MB."""
    peaks: dict[str, float] = {}
    with subprocess.Popen(command, cwd=work) as process:
        while process.poll() is None:
            for folder in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    stage = re.search(
                        r"--output=out/stages/([\w-]+)", (folder / "cmdline").read_text("latin-1")
                    )
                    if stage and (found := re.search(r"VmRSS:\s*(\d+)", (folder / "status").read_text())):
                        peaks[stage[1]] = max(peaks.get(stage[1], 0), int(found[1]) / 1024)
            time.sleep(0.1)
    if process.returncode != 0:
        raise SystemExit("distilling has failed")
    return peaks


def distill(program: Path, config: dict[str, object], work: Path, device: str) -> None:
    (work / "config.yml").write_text(json.dumps(config))
    start = time.perf_counter()
    command = [str(program), "distill", "--config", "config.yml", "-o", "out", "--device", device, "--quiet"]
    peaks = run_watched(command, work)
    print(f"The whole pipeline: {time.perf_counter() - start:.0f} s")
    print("\n| Stage | Seconds | Peak MB |\n|---|---|---|")
    for name, megabytes in peaks.items():
        seconds = json.loads((work / "out/stages" / name / "stage.json").read_text())["seconds"]
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} |")
    summaries = {
        file.parent.name: json.loads(file.read_text()) for file in work.glob("out/stages/*/summary.json")
    }
    for name in ("teacher-beam", "teacher-greedy", "student-greedy"):
        print(
            "{}: {bleu:.2f} BLEU, {lines_per_second:,.0f} lines/s on {device}".format(name, **summaries[name])
        )
    print(f"The student's folder: {summaries['export']['tolka_bytes'] / 1e6:.1f} MB")


def align(program: Path, data: Path, work: Path, pairs: int) -> None:
    """Real pairs get two random words on each side, so that new pairs of tokens never run out."""
    chance = random.Random(1)
    for language in ("en", "de"):
        lines = workloads.read_lines(data / f"news-train.{language}.gz")
        words = sorted({word for line in lines for word in line.split()})
        with (work / language).open("w") as file:
            for index in range(pairs):
                print(lines[index % len(lines)], *chance.choices(words, k=2), file=file)
    real = ["--source", str(data / "news-train.en.gz"), "--target", str(data / "news-train.de.gz")]
    subprocess.run(
        [str(program), "stage", "vocabulary", "-o", ".", "--size", "32000", *real], cwd=work, check=True
    )
    start = time.perf_counter()
    made = ["--source", "en", "--target", "de", "--vocabulary", "vocabulary.spm"]
    subprocess.run([str(program), "stage", "align", "-o", ".", *made], cwd=work, check=True)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{pairs:,} pairs: {time.perf_counter() - start:.0f} s, and a peak of {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder of data/")
    parser.add_argument("--device", default="auto", help="on a CPU, distilling takes hours")
    parser.add_argument("--align", type=int, metavar="PAIRS", help="align this many, and distill nothing")
    parser.add_argument("--pairs", type=int, help="distill this many, with short training")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work there")
    arguments = parser.parse_args()
    program, data = (arguments.build / "bin/tolka").resolve(), (arguments.shared / "data").resolve()
    with tempfile.TemporaryDirectory() as temporary:
        work, multi30k = arguments.keep or Path(temporary), data / "multi30k"
        work.mkdir(parents=True, exist_ok=True)
        if arguments.align:
            align(program, data / "wmt", work, arguments.align)
        elif arguments.pairs:
            distill(program, large_config(multi30k, work, arguments.pairs), work, arguments.device)
        else:
            distill(program, multi30k_config(multi30k), work, arguments.device)


if __name__ == "__main__":
    main()
