"""Measures `tolka embed` on a GPU, from text to text, and prints a Markdown table.

The model has the shape of BERT-large and random weights. It needs PyTorch with CUDA.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import time
from pathlib import Path

import serving
import tokenizers
import torch
import transformers
from workloads import read_lines, work_folder

BERT_LARGE = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
}
PASSAGE_TOKENS = 256
FILE_TOKENS = 3_000_000


def save_model(config: transformers.BertConfig, lines: list[str], folder: Path) -> None:
    torch.manual_seed(0)
    with torch.device("cuda"):
        transformers.AutoModel.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    tokenizer = tokenizers.BertWordPieceTokenizer()
    tokenizer.train_from_iterator(lines, vocab_size=config.vocab_size, min_frequency=1, show_progress=False)
    tokenizer.save_model(str(folder))
    tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt")).save(str(folder / "tokenizer.json"))


def write_texts(lines: list[str], model: Path, length: int | None, path: Path) -> None:
    """The lines as they are, or their words in passages of about `length` tokens."""
    tokenizer = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json"))
    text = " ".join(lines)
    starts = [start for start, _ in tokenizer.encode(text, add_special_tokens=False).offsets]
    if length:
        cuts = [text.rfind(" ", 0, start) + 1 for start in starts[:: length - 2]]
        lines = [text[start:end] for start, end in itertools.pairwise(cuts)]
    path.write_text("".join(line + "\n" for line in lines) * (FILE_TOKENS // len(starts)))


def tolka_speed(build: Path, model: Path, texts: Path, precision: str) -> float:
    command: list[str | Path] = [build / "bin/tolka", "embed", "-m", model, "-i", texts, "-o", "/dev/null"]
    command += ["--device=cuda", f"--precision={precision}", "--pooling=mean", "--stats"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    stats = json.loads(done.stderr.splitlines()[-1])
    return float(stats["output_tokens"] / stats["seconds"])


def transformers_speed(folder: Path) -> float:
    """The model alone, on full batches that are on the GPU already."""
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.bfloat16).cuda()
    tokens = torch.randint(model.config.vocab_size, (256, PASSAGE_TOKENS), device="cuda")
    seconds = []
    for _ in range(21):
        start = time.perf_counter()
        with torch.inference_mode():
            model(tokens)
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return int(tokens.numel()) / statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--precisions", nargs="+", default=["bfloat16"])
    parser.add_argument("--runs", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()

    model = work_folder(arguments.build) / "bert-large"
    lines = read_lines(arguments.shared / "data/wmt/newstest2014.en")
    if not (model / "tokenizer.json").exists():
        save_model(transformers.BertConfig(**BERT_LARGE), lines, model)
    print(f"{torch.cuda.get_device_name()}\n\n| Texts | Precision | Tokens/s |\n|---|---|---|")
    for name, length in (("passages", PASSAGE_TOKENS), ("sentences", None)):
        texts = model.parent / f"{name}.txt"
        write_texts(lines, model, length, texts)
        for precision in arguments.precisions:
            tolka_speed(arguments.build, model, texts, precision)  # Compiles the kernels.
            speeds = [tolka_speed(arguments.build, model, texts, precision) for _ in range(arguments.runs)]
            print(f"| {name} | {precision} | {statistics.median(speeds):,.0f} |", flush=True)
    print(f"| passages, by transformers | bfloat16 | {transformers_speed(model):,.0f} |")


if __name__ == "__main__":
    main()
