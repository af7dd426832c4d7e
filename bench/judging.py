"""Measures COMET's scoring and reranking. See docs/performance.md.

On a CPU the encoder is xlm-roberta-base, beside unbabel-comet. On a GPU it has the shape of XLM-R large and
random weights. The head is random. It needs PyTorch.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import serving
import torch
import transformers
from embedding import BERT_LARGE
from workloads import read_lines, work_folder

BASE = "FacebookAI/xlm-roberta-base"
SETTINGS = {"layer_transformation": "sparsemax", "layer_norm": False, "hidden_sizes": [3072, 1024]}
CANDIDATES = 32
Line = tuple[str, str, str]


def save_large(tokenizer: str, encoder: Path, folder: Path) -> None:
    """In the layout of unbabel-comet's checkpoints, and as a plain encoder."""
    sizes = {"vocab_size": 250002, "max_position_embeddings": 514, "type_vocab_size": 1} | BERT_LARGE
    with torch.device("cuda"):
        model = transformers.AutoModel.from_config(
            transformers.XLMRobertaConfig(**sizes), dtype=torch.float16
        )
    model.save_pretrained(encoder)
    transformers.AutoTokenizer.from_pretrained(tokenizer).save_pretrained(encoder)
    state = {f"encoder.model.{name}": value.cpu() for name, value in model.state_dict().items()}
    for name in ("gamma", *(f"scalar_parameters.{layer}" for layer in range(25))):
        state[f"layerwise_attention.{name}"] = torch.ones(1)
    for layer, shape in enumerate(((6144, 3072), (3072, 1024), (1024, 1))):
        state |= torch.nn.Linear(*shape).state_dict(prefix=f"estimator.ff.{3 * layer}.")
    settings = SETTINGS | {"class_identifier": "regression_metric", "pretrained_model": str(encoder)}
    (folder / "checkpoints").mkdir(parents=True)
    torch.save({"state_dict": state, "hyper_parameters": settings}, folder / "checkpoints/model.ckpt")
    (folder / "hparams.yaml").write_text(json.dumps(settings))


def ask_peer(folder: Path, lines: list[Line], batch_size: int) -> dict[str, Any]:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    support = __import__("support.learned_metrics").learned_metrics
    settings = SETTINGS | {"pretrained_model": BASE}
    return dict(support.ask_comet(folder, lines, "RegressionMetric", settings, batch_size=batch_size))


class Tolka:
    def __init__(self, build: Path, device: str, work: Path) -> None:
        self.program, self.device, self.work = build / "bin/tolka", device, work

    def run(self, *arguments: object) -> tuple[list[str], int, float]:
        """The output, and the tokens and seconds of the faster of two runs."""
        command = [str(part) for part in (self.program, *arguments, "--device", self.device, "--stats")]
        runs = [subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2)]
        stats = [json.loads(done.stderr.splitlines()[-1]) for done in runs]
        return runs[0].stdout.splitlines(), stats[0]["output_tokens"], min(one["seconds"] for one in stats)

    def written(self, name: str, lines: list[str]) -> Path:
        (self.work / name).write_text("".join(line + "\n" for line in lines))
        return self.work / name

    def score(self, metric: Path, lines: list[Line], precision: str) -> tuple[list[float], int, float]:
        flags: list[object] = [
            "--metric",
            metric,
            "--precision",
            precision,
            "--line-scores",
            self.work / "scores",
        ]
        for side, name in enumerate(("source", "input", "reference")):
            flags += [f"--{name}", self.written(name, [line[side] for line in lines])]
        _, tokens, seconds = self.run("evaluate", *flags)
        return [float(row.split("\t")[2]) for row in read_lines(self.work / "scores")[1:]], tokens, seconds

    def rerank(self, translator: Path, metric: Path, encoder: Path | str, sources: list[str]) -> None:
        """What minimum Bayes risk adds to the search, against embedding each source's distinct texts."""
        search = ("translate", "-m", translator, "-i", self.written("source", sources), "--beam", CANDIDATES)
        lists, _, alone = self.run(*search, "--n-best", CANDIDATES)
        _, _, both = self.run(*search, "--n-best", CANDIDATES, "--rerank", metric)
        texts = [
            text
            for source, found in zip(sources, lists, strict=True)
            for text in {source, *(one["text"] for one in json.loads(found))}
        ]
        _, _, encoding = self.run(
            "embed", "-m", encoder, "-i", self.written("texts", texts), "-o", "/dev/null"
        )
        print(
            f"Reranking {len(sources):,} lines: {both:.2f} s, of which the search alone takes {alone:.2f} s; "
            f"encoding takes {encoding:.2f} s, so reranking costs {(both - alone) / encoding:.2f} times that"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--tokenizer", default=BASE, help="for the GPU's model")
    arguments = parser.parse_args()
    work, on_gpu = work_folder(arguments.build).resolve(), arguments.device == "cuda"
    tolka = Tolka(arguments.build, arguments.device, work)

    # A translation is its reference with the last two words first.
    sources, references = (
        read_lines(arguments.shared / f"data/wmt/newstest2014.{side}") for side in ("en", "de")
    )
    outputs = [" ".join(line.split()[-2:] + line.split()[:-2]) for line in references]
    lines = list(zip(sources, outputs, references, strict=True))
    lines = lines * 10 if on_gpu else lines[::10]
    metric = work / ("comet-large" if on_gpu else "comet-base")
    encoder = work / "xlm-r-large" if on_gpu else BASE
    expected = None
    if isinstance(encoder, Path) and not metric.exists():
        save_large(arguments.tokenizer, encoder, metric)
    if not on_gpu:
        expected = min((ask_peer(metric, lines, size) for size in (4, 8, 16)), key=lambda one: one["seconds"])
        print(f"unbabel-comet: {len(lines) / expected['seconds']:.1f} lines/s")
    for precision in ("auto", "fp8" if on_gpu else "int8"):
        scores, tokens, seconds = tolka.score(metric, lines, precision)
        expected = expected or {"scores": scores}
        print(
            f"Tolka, {precision}: {len(lines) / seconds:,.1f} lines/s, {tokens / seconds:,.0f} tokens/s, "
            f"a correlation of {statistics.correlation(scores, expected['scores']):.4f}",
            flush=True,
        )
    captions = read_lines(arguments.shared / "data/multi30k/test2016.en")
    tolka.rerank(
        arguments.shared / "models/multi30k-en-de", metric, encoder, captions * 3 if on_gpu else captions[:20]
    )


if __name__ == "__main__":
    main()
