"""Measures training speed beside the peers: by itself on a CPU, and for run.py on a GPU."""

import argparse
import gzip
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from table import Measurement, Rival

Flags = dict[str, object]


def run(command: Sequence[object], flags: Flags | None = None) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command] + [f"--{name}={value}" for name, value in (flags or {}).items()]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done


class Bench:
    def __init__(self, arguments: argparse.Namespace, device: str, scratch: Path) -> None:
        self.tolka = arguments.build / "bin/tolka"
        self.shared: Path = arguments.shared
        self.threads: int = arguments.threads
        self.device = device
        self.with_peers = not arguments.no_peer
        self.scratch = scratch

    def pairs(self, stem: str, suffix: str = ".gz", prefix: str = "") -> Flags:
        sides = {"source": "en", "target": "de"}
        return {prefix + side: self.shared / f"data/{stem}.{code}{suffix}" for side, code in sides.items()}

    def text(self) -> Flags:
        return {"text": self.shared / "data/shakespeare/input.txt", "valid-every": 0}

    def train(self, flags: Flags) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        run([self.tolka, "train", "-o", folder], {"device": self.device, "threads": self.threads} | flags)
        return folder

    def speed(self, flags: Flags) -> tuple[float, Path]:
        """The median over the log's lines, without the first few."""
        folder = self.train({"log-every": 1} | flags)
        records = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
        return statistics.median(record["tokens_per_second"] for record in records[2:]), folder

    def torch_speed(self, folder: Path, flags: Flags) -> float:
        """Eager or compiled, whichever is faster."""
        run([self.tolka, "convert", "-m", folder, "-o", folder / "hf", "--format", "hf"])
        script = [sys.executable, Path(__file__).with_name("torch_training.py")]
        flags = flags | {"model": folder / "hf", "threads": self.threads}
        speeds = [float(run([*script, *mode], flags).stdout) for mode in ([], ["--compile"])]
        print(f"  PyTorch: {speeds[0]:,.0f} eager, {speeds[1]:,.0f} compiled", file=sys.stderr)
        return max(speeds)

    def marian_speed(self, folder: Path, flags: Flags) -> float:
        vocabulary = folder / "source.spm"
        options = f"""--model {folder}/marian.npz --train-sets {flags["source"]} {flags["target"]}
            --vocabs {vocabulary} {vocabulary} --type transformer --dim-emb 256 --transformer-dim-ffn 512
            --transformer-heads 4 --enc-depth 4 --dec-depth 4 --tied-embeddings-all --label-smoothing 0.1
            --transformer-dropout {flags["dropout"]} --exponential-smoothing --max-length 256 --sync-sgd
            --mini-batch-words {flags["batch-tokens"]} --maxi-batch 500 --cpu-threads {self.threads}
            --workspace 2000 --after {flags["steps"]}u --disp-freq 1u"""
        program = "import sys, pymarian; pymarian.Trainer(sys.argv[1]).train()"
        log = run([sys.executable, "-c", program, " ".join(options.split())]).stderr
        return statistics.median([float(speed) for speed in re.findall(r"([\d.]+) words/s", log)][2:])

    def on_cpu(self, only: str) -> None:
        tiny = self.pairs("multi30k/train") | {"batch-tokens": 2048, "dropout": 0.3, "steps": 20}
        works: list[tuple[str, Flags, Flags]] = [
            ("tiny", tiny, {}),
            (
                "gpt2-tiny",
                {"batch-tokens": 2048, "max-length": 128, "dropout": 0.1, "steps": 12},
                self.text(),
            ),
            ("gpt2", {"batch-tokens": 1024, "max-length": 256, "dropout": 0, "steps": 6}, self.text()),
        ]
        for preset, flags, data in works:
            if only not in ("", preset):
                continue
            speed, folder = self.speed(flags | data | {"preset": preset})
            line = f"{preset}: {speed:,.0f} target tokens/s"
            peers = {"PyTorch": self.torch_speed} | (
                {"Marian": self.marian_speed} if preset == "tiny" else {}
            )
            for name, peer_speed in peers.items() if self.with_peers else ():
                other = peer_speed(folder, flags)
                line += f"; {name} {other:,.0f} ({speed / other:.2f}x)"
            print(line, flush=True)

        if only in ("", "memory"):
            self.memory()

    def memory(self) -> None:
        """A few steps on the first words of Multi30k's pairs, repeated."""
        sides = [
            gzip.decompress(Path(str(path)).read_bytes()).splitlines()
            for path in self.pairs("multi30k/train").values()
        ]
        starts = [[b" ".join(line.split()[:3]) for line in side] for side in sides]
        lines = [b"%s\t%s\n" % pair for pair in zip(*starts, strict=True)]
        flags = [
            "--tsv=-",
            f"--from-model={self.shared}/models/multi30k-en-de",
            "--device=cpu",
            "--batch-tokens=1024",
            "--steps=3",
        ]
        for count in (1_000_000, 10_000_000):
            command = [str(self.tolka), "train", "-q", "-o", tempfile.mkdtemp(dir=self.scratch), *flags]
            with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
                assert process.stdin
                process.stdin.writelines(itertools.islice(itertools.cycle(lines), count))
                process.stdin.close()
                _, status, usage = os.wait4(process.pid, 0)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed")
            print(f"{count:,} pairs: {usage.ru_maxrss / 1024:.0f} MB", flush=True)

    def gpu_rivals(self, preset: str, tokenizer: Path | None) -> list[Rival]:
        works: dict[str, Flags] = {
            "gpt2": self.text() | {"batch-tokens": 65536, "dropout": 0, "steps": 60},
            "base": self.pairs("wmt/news-train") | {"batch-tokens": 24576, "dropout": 0.1, "steps": 200},
        }
        flags = works[preset] | {"preset": preset, "log-every": 10}
        if tokenizer and preset == "gpt2":
            flags["tokenizer"] = tokenizer

        def own() -> Measurement:
            query = "nvidia-smi --id=0 --query-gpu=memory.used --format=csv,noheader,nounits --loop-ms=200"
            with subprocess.Popen(query.split(), stdout=subprocess.PIPE, text=True) as watcher:
                try:
                    speed = self.speed(flags)[0]
                finally:
                    watcher.terminate()
                return Measurement(speed, max(map(int, watcher.communicate()[0].split())))

        def peer() -> Measurement:
            line = run([sys.executable, self.shared / "peers/torch_train_speed.py", preset]).stdout
            ((speed, gibibytes),) = re.findall(r"([\d,]+) target tokens/s, ([\d.]+) GiB", line)
            return Measurement(float(speed.replace(",", "")), 1024 * float(gibibytes))

        return [("", own), ("PyTorch, compiled", peer)] if self.with_peers else [("", own)]

    def multi30k(self) -> str:
        """From raw text and empty caches to a model."""
        start = time.perf_counter()
        with mock.patch.dict(os.environ, TOLKA_CACHE=str(self.scratch / "cache"), CUDA_CACHE_DISABLE="1"):
            folder = self.train(self.pairs("multi30k/train") | self.pairs("multi30k/val", "", "valid-"))
        seconds = time.perf_counter() - start
        test = self.pairs("multi30k/test2016", "")
        run([self.tolka, "translate", "-m", folder, "-i", test["source"], "-o", folder / "test"])
        scores = run([self.tolka, "evaluate", "-i", folder / "test", "--reference", test["target"]]).stdout
        return f"From raw Multi30k to a model: {seconds:.1f} s. On test2016: {' '.join(scores.split())}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="the folder of data/ and peers/"
    )
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--only", default="", help="one preset, or memory")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Bench(arguments, "cpu", Path(scratch)).on_cpu(arguments.only)


if __name__ == "__main__":
    main()
