"""Times GPT-2's tokenizer in Tolka and in Hugging Face's tokenizers, on one thread each, without loading."""

import argparse
import os
import subprocess
import time
from pathlib import Path

import huggingface_hub
import tokenizers


def time_tolka(build: Path, tokenizer: Path, file: Path) -> tuple[int, float]:
    tokens, seconds = subprocess.check_output([build / "bin/tokenize_speed", tokenizer.parent, file]).split()
    return int(tokens), float(seconds)


def time_peer(tokenizer: Path, file: Path) -> tuple[int, float]:
    """By its fastest call, which works out no offsets."""
    peer = tokenizers.Tokenizer.from_file(str(tokenizer))
    peer.encode_special_tokens = True
    lines = file.read_bytes().decode().split("\n")
    start = time.perf_counter()
    batches = (peer.encode_batch_fast(lines[at : at + 1000]) for at in range(0, len(lines), 1000))
    tokens = sum(len(encoding) for batch in batches for encoding in batch)
    return tokens, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="UTF-8 text; each line is encoded by itself")
    parser.add_argument("--build", type=Path, default=Path("build"), help="built with TOLKA_BENCHMARKS")
    parser.add_argument("--repeats", type=int, default=3, help="the best of them counts")
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    tokenizer = Path(huggingface_hub.hf_hub_download("openai-community/gpt2", "tokenizer.json"))

    print("| File | Tokens | Tolka, MB/s | tokenizers, MB/s | Ratio |\n|---|---|---|---|---|")
    for file in options.files:
        tokens, ours = min(time_tolka(options.build, tokenizer, file) for _ in range(options.repeats))
        peer_tokens, theirs = min(time_peer(tokenizer, file) for _ in range(options.repeats))
        if tokens != peer_tokens:
            raise SystemExit(f"{file}: Tolka made {tokens} tokens, but tokenizers made {peer_tokens}")
        size = file.stat().st_size / 1e6
        print(f"| {file.name} | {tokens:,} | {size / ours:.1f} | {size / theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()
