"""The models and texts that speed is measured on."""

import gzip
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from table import output_of

MAX_LENGTH = 128


@dataclass(frozen=True)
class Workload:
    model: Path
    sources: list[str]
    references: list[str]

    def every(self, step: int) -> "Workload":
        return Workload(self.model, self.sources[::step], self.references[::step])


def work_folder(build: Path) -> Path:
    """It keeps trained and converted models from run to run."""
    folder = build / "bench-data"
    folder.mkdir(exist_ok=True)
    return folder


def gpu_precisions(*wanted: str) -> list[str]:
    """Those that the first GPU has."""
    capability = output_of(["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"])
    return [name for name in wanted if name != "fp8" or float(capability) >= 8.9]


def read_lines(path: Path) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return data.decode().removesuffix("\n").split("\n")


def _test_set(stem: Path) -> tuple[list[str], list[str]]:
    return read_lines(stem.with_suffix(".en")), read_lines(stem.with_suffix(".de"))


def small(shared: Path, repeats: int) -> Workload:
    sources, references = _test_set(shared / "data/multi30k/test2016")
    return Workload(shared / "models/multi30k-en-de", sources * repeats, references * repeats)


def base(shared: Path, model: Path) -> Workload:
    sources, references = _test_set(shared / "data/wmt/newstest2014")
    if json.loads((model / "config.json").read_text())["model_type"] == "t5":
        sources = ["translate English to German: " + source for source in sources]
    return Workload(model, sources, references)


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


def train_base_model(build: Path, shared: Path) -> Path:
    """Transformer-base, trained on a GPU just long enough to end its sentences at natural lengths."""
    folder = work_folder(build) / "base"
    if not folder.exists():
        print(f"Training {folder}.", file=sys.stderr)
        tolka = build / "bin/tolka"
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            scratch = Path(name)
            for side in ("en", "de"):
                files = [shared / f"data/{stem}.{side}.gz" for stem in ("multi30k/train", "wmt/news-train")]
                (scratch / f"{side}.gz").write_bytes(b"".join(file.read_bytes() for file in files))
            recipe = ["--preset=base", "--steps=1800", "--batch-tokens=12288", "--warmup=500"]
            pairs = ["--source", scratch / "en.gz", "--target", scratch / "de.gz"]
            output_of([tolka, "train", "--device=cuda", *recipe, *pairs, "-o", scratch / "run"])
            output_of([tolka, "convert", "-m", scratch / "run", "--format=hf", "-o", scratch / "hf"])
            (scratch / "hf").rename(folder)
    return folder


def download(name: str) -> Path:
    import huggingface_hub

    return Path(
        huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    )


def for_ctranslate2(model: Path, precision: str, build: Path) -> Path:
    work = work_folder(build)
    folder = work / f"ctranslate2-{model.name}-{precision}"
    if not folder.exists():
        import ctranslate2

        tokenizer = [file.name for file in model.glob("tokenizer.json")]
        converter = ctranslate2.converters.TransformersConverter(str(model), copy_files=tokenizer)
        Path(converter.convert(str(work / "draft"), quantization=precision, force=True)).rename(folder)
    return folder
