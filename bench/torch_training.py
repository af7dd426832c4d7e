"""Times PyTorch as it trains one of Tolka's models on a CPU, and prints its target tokens a second."""

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from workloads import read_lines


def sorted_batches(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Of sentences of like length, so that there is hardly any padding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
    encoded = tokenizer(read_lines(arguments.source), text_target=read_lines(arguments.target))
    batches: list[list[tuple[list[int], list[int]]]] = [[]]
    for pair in sorted(
        zip(encoded["input_ids"], encoded["labels"], strict=True), key=lambda p: (len(p[1]), len(p[0]))
    ):
        if (len(batches[-1]) + 1) * len(pair[1]) > arguments.batch_tokens:
            batches.append([])
        batches[-1].append(pair)
    random.Random(1).shuffle(batches)
    pad = tokenizer.pad_token_id
    for batch in batches:
        sources, labels = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(pair[side]) for pair in batch], True, fill)
            for side, fill in ((0, pad), (1, -100))
        )
        inputs = torch.nn.functional.pad(labels[:, :-1].clamp(min=0), (1, 0), value=pad)
        yield {
            "input_ids": sources,
            "attention_mask": sources != pad,
            "decoder_input_ids": inputs,
            "labels": labels,
        }


def windows(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    while True:
        tokens = torch.randint(
            50257, (2, arguments.batch_tokens // arguments.max_length, arguments.max_length)
        )
        yield {"input_ids": tokens[0], "labels": tokens[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--model", "--source", "--target"):
        parser.add_argument(name, type=Path)
    for name in ("--steps", "--batch-tokens", "--max-length", "--threads"):
        parser.add_argument(name, type=int)
    parser.add_argument("--dropout", type=float)
    parser.add_argument("--compile", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    rate = arguments.dropout
    if arguments.source:
        model = transformers.MarianMTModel.from_pretrained(arguments.model, dropout=rate)
    else:
        model = transformers.GPT2LMHeadModel.from_pretrained(
            arguments.model, attn_pdrop=0.0, embd_pdrop=rate, resid_pdrop=rate
        )
    model.train()

    def loss_of(labels: Any, **inputs: Any) -> Any:
        logits = model(**inputs, use_cache=False).logits.flatten(0, 1)
        return torch.nn.functional.cross_entropy(
            logits, labels.flatten(), label_smoothing=0.1 if arguments.source else 0.0
        )

    run = torch.compile(loss_of, dynamic=bool(arguments.source)) if arguments.compile else loss_of
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    speeds = []
    for _, batch in zip(
        range(arguments.steps),
        sorted_batches(arguments) if arguments.source else windows(arguments),
        strict=False,
    ):
        start = time.perf_counter()
        run(**batch).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        speeds.append(int((batch["labels"] >= 0).sum()) / (time.perf_counter() - start))
    print(statistics.median(speeds[2:]))


if __name__ == "__main__":
    main()
