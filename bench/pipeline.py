"""Measures what `tolka translate` costs and gains by default, beside --raw. See docs/performance.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import sacrebleu
import serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    arguments = parser.parse_args()
    data = arguments.shared / "data"
    works = {
        "t5-small, newstest2014": ("google-t5/t5-small", data / "wmt/newstest2014", 400),
        "small, test2016": (arguments.shared / "models/multi30k-en-de", data / "multi30k/test2016", 1000),
    }

    def translate(model: str | Path, lines: list[str], *flags: str) -> tuple[list[str], float, int]:
        """The translations, the seconds, and the number of flagged lines."""
        with tempfile.NamedTemporaryFile("r") as review:
            command = [arguments.build / "bin/tolka", "translate", f"--model={model}", "--to=de", "--stats"]
            command += [f"--device={arguments.device}", f"--review={review.name}", *flags]
            done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True)
            flagged = {row.partition("\t")[0] for row in review.readlines()[1:]}
        return done.stdout.splitlines(), json.loads(done.stderr.splitlines()[-1])["seconds"], len(flagged)

    def in_fours(lines: list[str]) -> list[str]:
        return [" ".join(lines[i : i + 4]) for i in range(0, len(lines), 4)]

    print("| Work | BLEU, default / raw | Four to a line | Seconds | Speed | Flagged |\n" + "|---" * 6 + "|")
    for name, (model, stem, count) in works.items():
        sources, references = (
            Path(f"{stem}.{side}").read_text().splitlines()[:count] for side in ("en", "de")
        )
        modes = ((), ("--raw",))
        rounds = [[translate(model, sources, *flags) for flags in modes] for _ in range(arguments.rounds)]
        default, raw = (min(run[1] for run in runs) for runs in zip(*rounds, strict=True))
        alone = [sacrebleu.corpus_bleu(run[0], [references]).score for run in rounds[0]]
        joined = [
            sacrebleu.corpus_bleu(
                translate(model, in_fours(sources), *flags)[0], [in_fours(references)]
            ).score
            for flags in modes
        ]
        print(
            f"| {name} | {alone[0]:.2f} / {alone[1]:.2f} | {joined[0]:.2f} / {joined[1]:.2f} | "
            f"{default:.2f} / {raw:.2f} | {raw / default:.1%} | {rounds[0][0][2]} of {count} lines |",
            flush=True,
        )


if __name__ == "__main__":
    main()
