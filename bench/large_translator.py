"""Measures a translator of MADLAD-400 3B's shape and random weights. It needs PyTorch with CUDA."""

import argparse
import statistics
from pathlib import Path

import sentencepiece
import serving
import torch
import transformers
from table import Engine
from workloads import read_lines, work_folder

MADLAD_3B = {
    "d_model": 1024,
    "d_ff": 8192,
    "d_kv": 128,
    "num_layers": 32,
    "num_heads": 16,
    "vocab_size": 256000,
}
LINE_TOKENS = 32


def save_model(text: Path, folder: Path) -> None:
    config = transformers.T5Config(
        **MADLAD_3B, feed_forward_proj="gated-gelu", tie_word_embeddings=False, decoder_start_token_id=0
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        transformers.AutoModelForSeq2SeqLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    torch.cuda.empty_cache()
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=folder / "spiece", vocab_size=6000, minloglevel=2, **ids
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_folders(parser)
    parser.add_argument("--runs", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()

    text = arguments.shared / "data/wmt/newstest2014.en"
    model = work_folder(arguments.build) / "madlad-3b"
    if not (model / "spiece.model").exists():
        save_model(text, model)
    source = model.parent / "madlad-3b.txt"
    flags = [f"--model={model}", f"--input={source}", "--device=cuda", "--precision=bfloat16", "--raw"]
    flags += ["--beam=4", f"--min-length={LINE_TOKENS}", f"--max-length={LINE_TOKENS}"]
    engine = Engine([str(arguments.build / "bin/translate_speed"), *flags])
    print(f"{torch.cuda.get_device_name()}\n\n| Work | Tokens/s |\n|---|---|")
    for name, count, manner in (("whole file", None, []), ("one line at a time", 20, ["--one-at-a-time"])):
        source.write_text("".join(line + "\n" for line in read_lines(text)[:count]))
        engine.run(manner)  # Compiles the kernels.
        speeds = [engine.run(manner).tokens_per_second for _ in range(arguments.runs)]
        print(f"| {name} | {statistics.median(speeds):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
