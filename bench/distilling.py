"""Distills Multi30k, or aligns a large made-up corpus. See docs/performance.md."""

import argparse
import json
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import workloads


def distill(program: Path, data: Path, work: Path, device: str) -> None:
    config: dict[str, object] = {"from": "en", "to": "de"}
    for section, name in {"train": "train.{}.gz", "valid": "val.{}", "test": "test2016.{}"}.items():
        config[section] = {"source": str(data / name.format("en")), "target": str(data / name.format("de"))}
    (work / "config.yml").write_text(json.dumps(config))
    start = time.perf_counter()
    command = [str(program), "distill", "--config", "config.yml", "-o", "out", "--device", device]
    subprocess.run(command, cwd=work, check=True)
    print(f"The whole pipeline: {time.perf_counter() - start:.0f} s")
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
    arguments = parser.parse_args()
    program, data = (arguments.build / "bin/tolka").resolve(), (arguments.shared / "data").resolve()
    with tempfile.TemporaryDirectory() as work:
        if arguments.align:
            align(program, data / "wmt", Path(work), arguments.align)
        else:
            distill(program, data / "multi30k", Path(work), arguments.device)


if __name__ == "__main__":
    main()
