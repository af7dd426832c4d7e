"""Measures `tolka transcribe` on an hour of sound, with a model of whisper-large-v3-turbo's shape.

Random weights would fail the checks on every window. So the position vectors dictate a text of 100 tokens,
and the cross-attention follows it through the window. The arithmetic is that of the real model.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import time
import wave
from pathlib import Path

import tokenizers
import torch
import transformers

TOKENS = 100
FILES = ["tokenizer.json", "tokenizer_config.json", "generation_config.json"]


def save_model(text_files: Path, folder: Path) -> None:
    config = transformers.WhisperConfig(
        d_model=1280,
        encoder_layers=32,
        decoder_layers=4,
        encoder_attention_heads=20,
        decoder_attention_heads=20,
        encoder_ffn_dim=5120,
        decoder_ffn_dim=5120,
        num_mel_bins=128,
        vocab_size=51866,
    )
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = transformers.AutoModelForSpeechSeq2Seq.from_config(config, dtype=torch.bfloat16)
    vocabulary = tokenizers.Tokenizer.from_file(str(text_files / "tokenizer.json")).get_vocab()
    words = sorted(piece for piece in vocabulary if piece.startswith("Ġ") and piece[1:].isalpha())
    text = [vocabulary[word] for word in words[: 100 * (TOKENS - 2) : 100]]
    before, after = ["<|en|>", "<|transcribe|>", "<|0.00|>"], ["<|30.00|>", "<|endoftext|>"]
    script = [*(vocabulary[name] for name in before), *text, *(vocabulary[name] for name in after)]
    encoder, decoder = model.model.encoder, model.model.decoder
    with torch.no_grad():
        loud = 2000 * decoder.embed_tokens.weight
        decoder.embed_positions.weight[: len(script)] = loud[script]
        encoder.embed_positions.weight[:] = loud[[text[min(i // 14, len(text) - 1)] for i in range(1500)]]
        for layer in decoder.layers:
            for projection in (layer.encoder_attn.q_proj, layer.encoder_attn.k_proj):
                projection.weight[:] = torch.eye(config.d_model)
    model.save_pretrained(folder)
    for name in FILES:
        shutil.copyfile(text_files / name, folder / name)


def save_sound(clip: Path, seconds: float, path: Path) -> None:
    with wave.open(str(clip)) as reader, wave.open(str(path), "wb") as writer:
        writer.setparams(reader.getparams())
        frames = reader.readframes(reader.getnframes())
        size = int(seconds * reader.getframerate()) * reader.getsampwidth() * reader.getnchannels()
        writer.writeframes((frames * (size // len(frames) + 1))[:size])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tolka", type=Path, default=Path("build/bin/tolka"))
    parser.add_argument("--text-files", type=Path, required=True, help=f"the real model's {', '.join(FILES)}")
    parser.add_argument("--clip", type=Path, default=Path("../shared/data/speech/jfk.wav"))
    parser.add_argument("--work", type=Path, default=Path("build/bench-data"))
    parser.add_argument("--seconds", type=float, default=3600)
    parser.add_argument("--runs", type=int, default=3, help="after one that fills the kernel cache")
    arguments, flags = parser.parse_known_args()
    model, sound = arguments.work / "whisper-turbo", arguments.work / "speech.wav"
    if not model.exists():
        save_model(arguments.text_files, model)
    save_sound(arguments.clip, arguments.seconds, sound)

    runs = []
    for _ in range(1 + arguments.runs):
        start = time.perf_counter()
        command = [arguments.tolka, "transcribe", "-m", model, sound, "--quiet", "--stats", *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        runs.append(json.loads(done.stderr.splitlines()[-1]) | {"process": time.perf_counter() - start})
    work, process = (statistics.median(run[key] for run in runs[1:]) for key in ("seconds", "process"))
    print(f"{runs[-1]['device']}: {runs[-1]['output_tokens']:,} words in {runs[-1]['lines']} segments.")
    print(f"File to text: {work:.2f} s, {arguments.seconds / work:,.0f} times real time.")
    print(f"With the start and the loading: {process:.2f} s, {arguments.seconds / process:,.0f} times.")


if __name__ == "__main__":
    main()
