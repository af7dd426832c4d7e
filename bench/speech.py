"""Measures `tolka transcribe` beside faster-whisper on a CPU. See docs/performance.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import peer_libraries
import speech_recording
import transcript_quality
import workloads
from table import output_of

PEER_BATCH_SIZES = [4, 8, 16]


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments = arguments
        self.scratch = scratch
        self.recording = speech_recording.make(arguments.shared, arguments.seed)
        self.seconds = len(self.recording.samples) / speech_recording.RATE
        self.sound = self.recording.save(scratch / "recording.wav")
        self.model = workloads.download(arguments.model)
        self.command = [arguments.build / "bin/tolka", "transcribe", "-m", self.model, "--device=cpu"]
        self.command += [f"--threads={arguments.threads}", "--quiet"]

    def peer(self, *flags: str, environment: dict[str, str] | None = None) -> Any:
        model = workloads.for_ctranslate2(self.model, "int8", self.arguments.build)
        script = [sys.executable, Path(__file__).with_name("faster_whisper_words.py"), f"--model={model}"]
        script += [f"--input={self.sound}", f"--threads={self.arguments.threads}"]
        return json.loads(output_of([*script, *flags], environment or peer_libraries.on_cpu()["oneDNN"]))

    def own(self, *flags: str) -> dict[str, Any]:
        found = json.loads(
            output_of([*self.command, self.sound, "--format=json", "--word-timestamps", *flags])
        )
        words = [word for segment in found["segments"] for word in segment["words"]]
        return {
            "text": found["text"],
            "words": [(word["word"], word["start"], word["end"]) for word in words],
        }

    def quality(self) -> None:
        runs = {
            "Tolka": self.own(),
            "Tolka, float32": self.own("--precision=float32"),
            "Tolka, beam 5": self.own("--beam=5"),
            "faster-whisper": self.peer("--beam=1", "--word-timestamps"),
            "faster-whisper, beam 5": self.peer("--beam=5", "--word-timestamps"),
            "faster-whisper, batched": self.peer("--beam=1", "--word-timestamps", "--batch-size=8"),
        }
        utterances = self.recording.utterances
        print(
            "| Engine | Word error rate | Words in pauses | Starts within 0.2 s of ours |\n|---|---|---|---|"
        )
        for name, run in runs.items():
            errors = transcript_quality.word_error_rate(run["text"], utterances)
            strays = len(transcript_quality.in_pauses(run["words"], utterances))
            on_time = transcript_quality.share_on_time(runs["Tolka"]["words"], run["words"])
            print(f"| {name} | {errors:.1f}% | {strays} | {on_time:.1f}% |", flush=True)

    def speed(self) -> None:
        """Tolka's time is that of the whole command, and the peer's leaves out its start and its loading."""
        settings = [
            (("--beam=1", f"--batch-size={size}"), environment)
            for size in PEER_BATCH_SIZES
            for environment in peer_libraries.on_cpu().values()
        ]
        flags, environment = min(settings, key=lambda one: self.peer(*one[0], environment=one[1])["seconds"])
        ours, theirs = [], []
        for _ in range(self.arguments.runs):
            start = time.perf_counter()
            output_of([*self.command, self.sound])
            ours.append(time.perf_counter() - start)
            theirs.append(self.peer(*flags, environment=environment)["seconds"])
        own, peer = statistics.median(ours), statistics.median(theirs)
        print(f"Tolka {own:.2f} s, faster-whisper ({flags[1]}) {peer:.2f} s: {peer / own:.2f}x as fast.")

    def memory(self) -> None:
        for hours in (1, 10):
            sound = self.recording.save(self.scratch / "long.wav", round(3600 * hours / self.seconds))
            # The peak that wait4() gives would start from this process's.
            with subprocess.Popen([*self.command, sound], stdout=subprocess.DEVNULL) as process:
                peak = 0
                while process.poll() is None:
                    words = Path(f"/proc/{process.pid}/status").read_text().split()
                    peak = int(words[words.index("VmHWM:") + 1]) if "VmHWM:" in words else peak
                    time.sleep(0.1)
            if process.returncode != 0:
                sys.exit("tolka failed")
            print(f"Peak memory for {hours} h: {peak / 1024:.0f} MB.", flush=True)


def main() -> None:
    parts = ["quality", "speed", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder of data/")
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=min(len(os.sched_getaffinity(0)), 16))
    parser.add_argument("--runs", type=int, default=3, help="of each engine, in turn; the median counts")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, Path(scratch))
        print(f"The recording lasts {bench.seconds:.0f} s.")
        for part in [arguments.only] if arguments.only else parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
