"""Measures language models of the sizes that people run on a GPU, and prints a Markdown table.

The models have published shapes and random weights. It needs PyTorch with CUDA, and 40 GB of disk.
"""

import argparse
import itertools
import json
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
import tokenizers
import torch
import transformers
from table import output_of
from workloads import gpu_precisions, work_folder

NEW_TOKENS = 128
# Streams, and the tokens of each one's prompt.
JOBS = [(1, 32), (1, 2000), (1, 16000), (4, 32), (16, 32), (64, 32), (256, 32), (512, 128)]
PRECISIONS = ["bfloat16", "int8", "fp8", "Q4_K_M"]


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
    window: int = 0  # Of five layers in six.

    def matrices(self) -> Iterator[tuple[str, int, int, bool]]:
        """The GGUF name, outputs and inputs of those that a step reads, and whether Q4_K_M has it in Q6_K."""
        queries, keys = self.heads * self.head_size, self.key_heads * self.head_size
        eighth = self.layers // 8
        for layer in range(self.layers):
            is_finer = not eighth <= layer < 7 * self.layers // 8 or (layer - eighth) % 3 == 2
            for name, outputs in {"attn_q": queries, "attn_k": keys, "attn_v": keys}.items():
                yield f"blk.{layer}.{name}", outputs, self.width, is_finer and name == "attn_v"
            yield f"blk.{layer}.attn_output", self.width, queries, False
            yield f"blk.{layer}.ffn_gate", self.hidden, self.width, False
            yield f"blk.{layer}.ffn_up", self.hidden, self.width, False
            yield f"blk.{layer}.ffn_down", self.width, self.hidden, is_finer
        yield "token_embd" if self.tied else "output", self.vocabulary, self.width, True

    def step_bytes(self, precision: str, streams: int, tokens: int) -> float:
        """What a decoding step must read: each matrix, in a GGUF file as that has it, and the KV cache."""
        total = 0.0
        for name, outputs, inputs, is_finer in self.matrices():
            sizes = {"int8": 1, "fp8": 1 if "blk" in name else 2, "Q4_K_M": (210 if is_finer else 144) / 256}
            total += outputs * inputs * sizes.get(precision, 2)
        windowed = self.layers - self.layers // 6 if self.window else 0
        cached = (self.layers - windowed) * tokens + windowed * min(tokens, self.window)
        return total + streams * cached * 4 * self.key_heads * self.head_size


SHAPES = {
    "llama-3.2-1b": Shape(transformers.LlamaConfig, 2048, 8192, 16, 64, 128256, tied=True),
    "qwen3-8b": Shape(transformers.Qwen3Config, 4096, 12288, 36, 128, 151936, tied=False),
    "gemma-3-4b": Shape(transformers.Gemma3TextConfig, 2560, 10240, 34, 256, 262208, True, 8, 4, 1024),
}


def pieces_of(shape: Shape) -> list[str]:
    """Each byte of a prompt is a token. The other tokens are spelled as numbers."""
    pieces = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    return [*pieces, *map(str, range(len(pieces), shape.vocabulary))]


def save_q4_k_m(shape: Shape, file: Path) -> None:
    """Of a Llama or a Qwen3, with random integers and fixed scales."""
    is_qwen = shape.family is transformers.Qwen3Config
    writer = gguf.GGUFWriter(file, "qwen3" if is_qwen else "llama")
    writer.add_context_length(40960)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_block_count(shape.layers)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.key_heads)
    writer.add_key_length(shape.head_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(pieces_of(shape))
    writer.add_eos_token_id(2)
    norms = {"attn_norm": shape.width, "ffn_norm": shape.width}
    norms |= dict.fromkeys(["attn_q_norm", "attn_k_norm"] * is_qwen, shape.head_size)
    writer.add_tensor("output_norm.weight", np.ones(shape.width, np.float32))
    for layer, (name, size) in itertools.product(range(shape.layers), norms.items()):
        writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(size, np.float32))
    table = [("token_embd", shape.vocabulary, shape.width, False)] * (not shape.tied)
    for name, outputs, inputs, is_finer in [*shape.matrices(), *table]:
        extent = (outputs, inputs // 256, 210 if is_finer else 144)
        blocks = torch.randint(256, extent, dtype=torch.uint8, device="cuda").cpu().numpy()
        blocks.view(np.float16)[..., [-1] if is_finer else [0, 1]] = [2e-5] if is_finer else [1e-4, 7.5e-4]
        kind = gguf.GGMLQuantizationType["Q6_K" if is_finer else "Q4_K"]
        writer.add_tensor(f"{name}.weight", blocks.reshape(outputs, -1), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def save_model(shape: Shape, folder: Path) -> None:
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
        **({"sliding_window": shape.window} if shape.window else {}),
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({c: i for i, c in enumerate(pieces_of(shape))}, [])
    )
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
        shape = SHAPES[name]
        for precision in arguments.precisions or gpu_precisions(*PRECISIONS):
            is_gguf = precision == "Q4_K_M"
            if is_gguf and shape.window:
                continue
            model = work_folder(arguments.build) / (f"{name}-Q4_K_M.gguf" if is_gguf else name)
            if not (model if is_gguf else model / "tokenizer.json").exists():
                (save_q4_k_m if is_gguf else save_model)(shape, model)
            command = [arguments.build / "bin/decoder_speed", "--model", model, "--device=cuda"]
            command += [] if is_gguf else [f"--precision={precision}"]
            command += [f"--length={NEW_TOKENS}", f"--runs={arguments.runs}"]
            command += ["--streams", *(job[0] for job in JOBS), "--prompts", *(job[1] for job in JOBS)]
            for found in map(json.loads, output_of(command).splitlines()):
                streams, prompt = found["streams"], found["prompt"]
                step_bytes = shape.step_bytes(precision, streams, prompt + NEW_TOKENS // 2)
                share = found["decoding"] / streams * step_bytes / bandwidth
                speeds = " | ".join(f"{found[key]:,.0f}" for key in ("prefill", "decoding", "output"))
                print(
                    f"| {name} | {precision} | {streams} | {prompt:,} | {speeds} | {share:.0%} |", flush=True
                )


if __name__ == "__main__":
    main()
