"""Measures fine-tuning on a GPU beside PyTorch, and prints a Markdown table.

The models have published shapes and random weights. It needs PyTorch with CUDA, peft, and 30 GB of disk.
"""

import argparse
import contextlib
import json
import random
import re
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from real_sizes import SHAPES, save_model, save_q4_k_m
from table import output_of
from workloads import work_folder

STEPS = 12
LETTERS = [chr(0x4E00 + i) for i in range(20000)]


@dataclass(frozen=True)
class Work:
    model: str
    tokens: int
    flags: str = ""
    peer_flags: str | None = None
    free_gibibytes: int = 0  # If not 0, the rest of the GPU's memory is taken away.


WORKS = {
    "llama": Work("llama-3.2-1b", 16384, "", "--compile"),
    "llama-fp8": Work("llama-3.2-1b", 16384, "--precision=fp8"),
    "nllb": Work("nllb-600m", 8192, "--average=0", "--compile"),
    "qwen3-lora": Work("qwen3-8b", 4096, "--lora=16", "--lora"),
    "qwen3-lora-fp8": Work("qwen3-8b", 4096, "--lora=16 --precision=fp8"),
    "qwen3-lora-4-bits": Work("qwen3-8b-Q4_K_M.gguf", 4096, "--lora=16", free_gibibytes=12),
    "gemma-lora": Work("gemma-3-4b", 4096, "--lora=16"),
}


def save_nllb(folder: Path) -> None:
    with torch.device("cuda"):
        config = transformers.M2M100Config(vocab_size=256206)
        transformers.AutoModelForSeq2SeqLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    languages = ["eng_Latn", "deu_Latn"]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *LETTERS, *languages, "<mask>"]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    transformers.NllbTokenizer(vocabulary, [], extra_special_tokens=languages).save_pretrained(folder)


def model_and_data(name: str, folder: Path) -> list[object]:
    """Sequences of 1,024 tokens, or pairs of 32 + 32."""
    model = folder / name
    if name == "nllb-600m":
        if not model.exists():
            save_nllb(model)
        lines = ["".join(random.choices(LETTERS, k=29)) for _ in range(5000)]
        (folder / "pairs.tsv").write_text("".join(f"{line}\t{line[::-1]}\n" for line in lines))
        return ["--from-model", model, "--tsv", folder / "pairs.tsv", "--from=en", "--to=de"]
    if not model.exists():
        stem = name.removesuffix("-Q4_K_M.gguf")
        (save_model if stem == name else save_q4_k_m)(SHAPES[stem], model)
    count = 1 << 18
    tokens = random.choices(range(4, 50000), k=count)
    (folder / "tokens.bin").write_bytes(struct.pack(f"<3i1012x{count}H", 20240520, 1, count, *tokens))
    return ["--from-model", model, "--tokens", folder / "tokens.bin", "--valid-every=0"]


@contextlib.contextmanager
def leaving_free(gibibytes: int) -> Iterator[None]:
    torch.cuda.empty_cache()
    size = torch.cuda.mem_get_info()[0] - (gibibytes << 30) if gibibytes else 0
    taken = torch.empty(size, dtype=torch.uint8, device="cuda")
    yield
    del taken
    torch.cuda.empty_cache()


def measure(command: list[object]) -> tuple[float, float]:
    """Tokens a second and GiB. The run is ended before it saves; its memory never shrinks."""
    free = torch.cuda.mem_get_info()[0]
    with tempfile.TemporaryDirectory() as folder:
        words = [*map(str, command), "--device=cuda", "--log-every=1", "--steps=1000", "-o", folder]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            for line in process.stderr:
                if line.startswith(f"tolka: step {STEPS}"):
                    break
            else:
                sys.exit(f"{' '.join(words)} failed: {line}")
            used = free - torch.cuda.mem_get_info()[0]
            process.kill()
        records = Path(folder, "metrics.jsonl").read_text().splitlines()[3:STEPS]
    return statistics.median(json.loads(line)["tokens_per_second"] for line in records), used / 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder of peers/")
    parser.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()

    print(f"{torch.cuda.get_device_name()}\n\n| Work | Tolka | PyTorch | Ratio |\n|---|---|---|---|")
    for name in arguments.works:
        work = WORKS[name]
        flags = model_and_data(work.model, work_folder(arguments.build))
        flags += [f"--batch-tokens={work.tokens}", *work.flags.split()]
        with leaving_free(work.free_gibibytes):
            speed, gibibytes = measure([arguments.build / "bin/tolka", "train", *flags])
        peer = " | "
        if work.peer_flags and not arguments.no_peer:
            script = arguments.shared / "peers/torch_finetune_speed.py"
            line = output_of([sys.executable, script, work.model, work.peer_flags, f"--tokens={work.tokens}"])
            ((other, memory),) = re.findall(r"([\d,]+) target tokens/s, ([\d.]+) GiB", line)
            peer = f"{other} in {memory} GiB | {speed / float(other.replace(',', '')):.2f}"
        print(f"| {name} | {speed:,.0f} in {gibibytes:.1f} GiB | {peer} |", flush=True)


if __name__ == "__main__":
    main()
