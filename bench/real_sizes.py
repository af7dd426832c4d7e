"""Measures language models of the sizes that people run on a GPU, and prints a Markdown table.

The models have published shapes and random weights. It needs PyTorch with CUDA, and 20 GB of disk.
"""

import argparse
import json
import statistics
from dataclasses import dataclass
from pathlib import Path

import tokenizers
import torch
import transformers
from table import output_of
from workloads import gpu_precisions, work_folder

NEW_TOKENS = 128
# Streams, and the tokens of each one's prompt.
JOBS = [(1, 32), (1, 2000), (1, 16000), (4, 32), (16, 32), (64, 32), (256, 32), (512, 128)]
PRECISIONS = ["bfloat16", "int8", "fp8"]


@dataclass(frozen=True)
class Shape:
    family: type[transformers.PreTrainedConfig]
    width: int
    hidden: int
    layers: int
    head_size: int
    vocabulary: int
    tied: bool
    heads: int = 32
    key_heads: int = 8

    def step_bytes(self, precision: str, cached_tokens: int) -> int:
        """What a decoding step must read: each matrix, and the KV cache."""
        attention = 2 * (self.heads + self.key_heads) * self.head_size
        layers = self.layers * (attention + 3 * self.hidden) * (2 if precision == "bfloat16" else 1)
        output = self.vocabulary * (1 if precision == "int8" else 2)
        return (
            self.width * (layers + output) + cached_tokens * self.layers * 4 * self.key_heads * self.head_size
        )


SHAPES = {
    "llama-3.2-1b": Shape(transformers.LlamaConfig, 2048, 8192, 16, 64, 128256, tied=True),
    "qwen3-8b": Shape(transformers.Qwen3Config, 4096, 12288, 36, 128, 151936, tied=False),
}


def save_model(shape: Shape, folder: Path) -> None:
    """Each byte of a prompt is a token. The other tokens are spelled as numbers."""
    config = shape.family(
        hidden_size=shape.width,
        intermediate_size=shape.hidden,
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.key_heads,
        head_dim=shape.head_size,
        vocab_size=shape.vocabulary,
        tie_word_embeddings=shape.tied,
        max_position_embeddings=40960,
        bos_token_id=1,
        eos_token_id=2,
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()
    pieces = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pieces += map(str, range(len(pieces), shape.vocabulary))
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({c: i for i, c in enumerate(pieces)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))


def measure_bandwidth() -> float:
    """Bytes a second that a large copy reads and writes."""
    source, target = (torch.randint(256, (2 << 30,), dtype=torch.uint8, device="cuda") for _ in range(2))
    seconds = []
    for _ in range(11):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        target.copy_(source)
        end.record()
        end.synchronize()
        seconds.append(start.elapsed_time(end) / 1000)
    return float(2 * source.numel() / statistics.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--models", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, help="default: all that the GPU has")
    parser.add_argument("--runs", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()

    bandwidth = measure_bandwidth()
    print(f"{torch.cuda.get_device_name()}, {bandwidth / 1e12:.2f} TB/s\n")
    print("| Model | Precision | Streams | Prompt | Prefill | Decoding | Output | Share of the bandwidth |")
    print("|---" * 8 + "|")
    for name in arguments.models:
        folder = work_folder(arguments.build) / name
        if not (folder / "tokenizer.json").exists():
            save_model(SHAPES[name], folder)
        for precision in arguments.precisions or gpu_precisions(*PRECISIONS):
            command = [arguments.build / "bin/decoder_speed", "--model", folder, "--device=cuda"]
            command += [f"--precision={precision}", f"--length={NEW_TOKENS}", f"--runs={arguments.runs}"]
            command += ["--streams", *(job[0] for job in JOBS), "--prompts", *(job[1] for job in JOBS)]
            for found in map(json.loads, output_of(command).splitlines()):
                streams, prompt = found["streams"], found["prompt"]
                cached = streams * (prompt + NEW_TOKENS // 2)
                step_bytes = SHAPES[name].step_bytes(precision, cached)
                share = found["decoding"] / streams * step_bytes / bandwidth
                speeds = " | ".join(f"{found[key]:,.0f}" for key in ("prefill", "decoding", "output"))
                print(
                    f"| {name} | {precision} | {streams} | {prompt:,} | {speeds} | {share:.0%} |", flush=True
                )


if __name__ == "__main__":
    main()
