"""The models and texts that speed is measured on."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

MAX_LENGTH = 128


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    sources: list[str]
    references: list[str] | None = None
    lengths: list[int] | None = None  # Forced on the outputs of a model with random weights.

    def every(self, step: int) -> "Workload":
        references, lengths = self.references, self.lengths
        return Workload(
            self.name,
            self.model,
            self.sources[::step],
            references and references[::step],
            lengths and lengths[::step],
        )


def read_lines(path: Path) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return data.decode().removesuffix("\n").split("\n")


def _test_set(stem: Path) -> tuple[list[str], list[str]]:
    return read_lines(stem.with_suffix(".en")), read_lines(stem.with_suffix(".de"))


def small(shared: Path, repeats: int) -> Workload:
    sources, references = _test_set(shared / "data/multi30k/test2016")
    return Workload("small", shared / "models/multi30k-en-de", sources * repeats, references * repeats)


def base(shared: Path, model: Path) -> Workload:
    sources, references = _test_set(shared / "data/wmt/newstest2014")
    if json.loads((model / "config.json").read_text())["model_type"] == "t5":
        sources = ["translate English to German: " + source for source in sources]
    return Workload("base", model, sources, references)


def download_base_model() -> Path:
    """OPUS-MT if the hub serves it, else t5-small, which has the same shape."""
    import huggingface_hub

    patterns = ["*.json", "*.spm", "spiece.model"]
    try:
        name, weights = "Helsinki-NLP/opus-mt-en-de", "pytorch_model.bin"
        huggingface_hub.hf_hub_download(name, weights)
    except OSError:
        name, weights = "google-t5/t5-small", "model.safetensors"
    print(f"The base model is {name}.")
    return Path(huggingface_hub.snapshot_download(name, allow_patterns=[*patterns, weights]))


def download(name: str) -> Path:
    import huggingface_hub

    return Path(
        huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    )


def for_ctranslate2(model: Path, precision: str, work: Path) -> Path:
    folder = work / f"ctranslate2-{model.name}-{precision}"
    if not folder.exists():
        import ctranslate2

        tokenizer = [file.name for file in model.glob("tokenizer.json")]
        converter = ctranslate2.converters.TransformersConverter(str(model), copy_files=tokenizer)
        Path(converter.convert(str(work / "draft"), quantization=precision, force=True)).rename(folder)
    return folder


def _random_weights(pieces: int, width: int, hidden: int, layers: int) -> dict[str, np.ndarray]:
    shapes: dict[str, tuple[int, ...]] = {"model.shared.weight": (pieces, width)}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        parts: dict[str, tuple[int, ...]] = {"fc1": (hidden, width), "fc2": (width, hidden)}
        parts |= {
            f"{name}.{part}_proj": (width, width) for name in attentions for part in ("q", "k", "v", "out")
        }
        parts |= {f"{name}_layer_norm": (width,) for name in [*attentions, "final"]}
        for layer in range(layers):
            for part, shape in parts.items():
                shapes[f"model.{side}.layers.{layer}.{part}.weight"] = shape
                shapes[f"model.{side}.layers.{layer}.{part}.bias"] = shape[:1]
    shapes["final_logits_bias"] = (1, pieces)
    random = np.random.default_rng(1)
    return {
        name: (random.standard_normal(shape, np.float32) * 0.04 + name.endswith("norm.weight")).astype(
            np.float16
        )
        for name, shape in shapes.items()
    }


def random_base(shared: Path, folder: Path) -> Workload:
    """Transformer-base with seeded random weights. Each output is forced to its source's length."""
    pieces, width, hidden, layers = 32000, 512, 2048, 6
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "source.spm").exists():
        files = [
            f"{corpus}.{side}.gz" for side in ("en", "de") for corpus in ("multi30k/train", "wmt/news-train")
        ]
        with (folder / "partial.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=(line for name in files for line in read_lines(shared / "data" / name)),
                model_writer=file, vocab_size=pieces, model_type="bpe", character_coverage=1.0,
                eos_id=0, unk_id=1, bos_id=-1, minloglevel=2,
            )  # fmt: skip
        (folder / "partial.spm").rename(folder / "source.spm")
    (folder / "target.spm").write_bytes((folder / "source.spm").read_bytes())
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(folder / "source.spm"))
    vocabulary = {tokenizer.id_to_piece(i): i for i in range(pieces)} | {"<pad>": pieces}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    stack = {"layers": layers, "ffn_dim": hidden, "attention_heads": 8}
    config = {
        "model_type": "marian", "vocab_size": pieces + 1, "d_model": width, "activation_function": "swish",
        "scale_embedding": True, "max_position_embeddings": 512, "pad_token_id": pieces, "eos_token_id": 0,
    }  # fmt: skip
    config |= {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(_random_weights(pieces + 1, width, hidden, layers), folder / "model.safetensors")
    sources = base(shared, folder).sources
    lengths = [min(len(ids), MAX_LENGTH) for ids in tokenizer.encode(sources)]
    return Workload("base (random weights)", folder, sources, lengths=lengths)
