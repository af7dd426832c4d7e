"""Training runs the `tolka` program, so that it has a process's signals and memory to itself."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypedDict

from tolka import _engine
from tolka._arguments import StrPath

if TYPE_CHECKING:
    from typing_extensions import Unpack

PROGRAM = Path(_engine.__file__).with_name("_program")
_ERROR = "tolka: error: "
_WRONG_USAGE = 2
_FLAGS = {"source_language": "from", "target_language": "to"}


class _Options(TypedDict, total=False):
    source: StrPath
    target: StrPath
    tsv: StrPath
    weights: StrPath
    valid_source: StrPath
    valid_target: StrPath
    valid_tsv: StrPath
    source_language: str
    target_language: str
    prompt: str
    alignments: StrPath
    alignment_weight: float
    vocabulary: StrPath
    vocabulary_size: int
    text: StrPath | Sequence[StrPath]
    tokens: StrPath | Sequence[StrPath]
    valid_text: StrPath | Sequence[StrPath]
    valid_tokens: StrPath | Sequence[StrPath]
    chat: StrPath
    valid_chat: StrPath
    field: str
    format: Literal["auto", "text", "jsonl"]
    hellaswag: StrPath
    tokenizer: StrPath
    encoding: str
    preset: str
    width: int
    hidden_width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    from_model: StrPath
    lora: int
    optimizer: Literal["adamw", "muon"]
    steps: int
    batch_tokens: int
    pass_tokens: int
    max_length: int
    learning_rate: float
    schedule: Literal["inverse-sqrt", "cosine", "linear", "constant-then-decay", "constant"]
    warmup: int
    final_rate: float
    weight_decay: float
    clip: float
    dropout: float
    label_smoothing: float
    average: float
    skip_outliers: float
    quantize_bits: int
    recompute: bool
    seed: int
    valid_every: int
    valid_metric: StrPath
    patience: int
    save_every: int
    log_every: int
    device: str
    precision: Literal["auto", "float32", "float16", "bfloat16", "int8", "fp8"]
    threads: int
    shard: bool
    quiet: bool


@dataclass(frozen=True)
class TrainingSummary:
    """Of one call's part of a run. The folder's metrics.jsonl has the losses and scores."""

    folder: Path
    """The model."""
    step: int
    """Reached."""
    tokens: int
    """The target tokens that were trained on."""
    seconds: float
    """In steps, without loading, validating and saving."""


def _flags_of(name: str, value: object) -> list[str]:
    if name not in _Options.__annotations__:
        raise TypeError(f"there is no option {name!r}; `tolka train --help` lists them")
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    return [f"{flag}={os.fspath(item) if isinstance(item, os.PathLike) else item}" for item in items]


def train(folder: StrPath, **options: Unpack[_Options]) -> TrainingSummary:
    """Trains or fine-tunes a model, going on from the folder's checkpoint if any.

    The options are the flags of `tolka train`, with underscores for hyphens; `source_language` and
    `target_language` stand for `--from` and `--to`. Reports go to `sys.stderr`. Ctrl-C saves a
    checkpoint, and then raises KeyboardInterrupt.

    >>> tolka.train("my-translator", source="train.en", target="train.de")
    """
    command = [str(PROGRAM), "train", "--stats", f"--output={os.fspath(folder)}"]
    for name, value in options.items():
        command += _flags_of(name, value)
    kept: list[str] = []

    def relay(process: subprocess.Popen[str]) -> None:
        for line in process.stderr or ():
            if kept or line.startswith((_ERROR, '{"step":')):
                kept.append(line)
            else:
                sys.stderr.write(line)

    # A terminal's Ctrl-C reaches both processes, and a notebook's only this one. So the other signal that
    # saves is sent, since the same one twice would end training at once.
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        try:
            relay(process)
        except BaseException:
            process.send_signal(signal.SIGTERM)
            relay(process)
            process.wait()
            raise
    report = "".join(kept).strip()
    if process.returncode != 0:
        kind = _engine.OptionError if process.returncode == _WRONG_USAGE else _engine.Error
        ended = f"training was ended by signal {-process.returncode}"
        raise kind(ended if process.returncode < 0 else report.removeprefix(_ERROR))
    stats = json.loads(report)
    return TrainingSummary(Path(folder), stats["step"], stats["output_tokens"], stats["seconds"])
