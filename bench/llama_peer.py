"""llama.cpp as a peer on the CPU: a build for this processor, and GGUF files of the models."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from table import Engine, Rival, output_of

PACKAGE = "llama-cpp-python==0.3.38"
_QUANTIZE = """
import sys, llama_cpp
options = llama_cpp.llama_model_quantize_default_params()
options.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M
sys.exit(llama_cpp.llama_model_quantize(*map(str.encode, sys.argv[1:]), options))
"""


def _python(build: Path) -> Path:
    """Built from source, since packaged builds leave out the processor's best instructions."""
    folder = workloads.work_folder(build) / "llama.cpp"
    if not any(folder.glob("lib/*/site-packages/llama_cpp")):
        print(f"Building {PACKAGE} in {folder}.", file=sys.stderr)
        output_of([sys.executable, "-m", "venv", folder])
        output_of(
            [folder / "bin/pip", "install", "--no-cache-dir", "--no-binary=llama-cpp-python", PACKAGE],
            {"CMAKE_ARGS": "-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF"},
        )
    return folder / "bin/python"


def _describe(writer: Any, config: dict[str, Any]) -> None:
    if config["model_type"] == "gpt2":
        writer.add_context_length(config["n_positions"])
        writer.add_embedding_length(config["n_embd"])
        writer.add_feed_forward_length(4 * config["n_embd"])
        writer.add_block_count(config["n_layer"])
        writer.add_head_count(config["n_head"])
        writer.add_layer_norm_eps(config["layer_norm_epsilon"])
        writer.add_tokenizer_pre("gpt-2")
    else:
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_tokenizer_pre("smollm")


def _tensors(model: Path, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """In float32, as llama.cpp lays them out."""
    import safetensors

    with safetensors.safe_open(model / "model.safetensors", "pt") as file:
        for name in file.keys():  # noqa: SIM118
            values = file.get_tensor(name).float().numpy()
            if name.endswith(("q_proj.weight", "k_proj.weight")):  # Its RoPE rotates neighbours.
                half = config["hidden_size"] // config["num_attention_heads"] // 2
                values = values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            if not name.endswith(".attn.bias"):
                yield name, np.ascontiguousarray(values.T if name.startswith("h.") else values)


def _write_gguf(model: Path, kind: str, file: Path) -> None:
    """GPT-2 or SmolLM2."""
    import gguf

    config = json.loads((model / "config.json").read_text())
    writer = gguf.GGUFWriter(file, config["model_type"])
    _describe(writer, config)
    writer.add_tokenizer_model("gpt2")
    ids = json.loads((model / "vocab.json").read_text())
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_merges((model / "merges.txt").read_text().splitlines()[1:])
    writer.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[config["model_type"].upper()], 100)
    quantization = gguf.GGMLQuantizationType[kind]
    for stored, values in _tensors(model, config):
        name = names.get_name(stored, try_suffixes=(".weight", ".bias"))
        if values.ndim == 1 or name.startswith("position"):
            writer.add_tensor(name, values)
        else:
            writer.add_tensor(name, gguf.quants.quantize(values, quantization), raw_dtype=quantization)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_file(model: Path, kind: str, build: Path) -> Path:
    """`kind` is a GGUF type, or Q4_K_M, which llama.cpp itself quantises."""
    file = workloads.work_folder(build) / f"{model.name}-{kind}.gguf"
    if not file.exists():
        draft = file.with_suffix(".draft")
        if kind == "Q4_K_M":
            output_of([_python(build), "-c", _QUANTIZE, gguf_file(model, "BF16", build), draft])
        else:
            _write_gguf(model, kind, draft)
        draft.rename(file)
    return file


def rivals(model: Path, kind: str, flags: list[str], build: Path) -> list[Rival]:
    """`flags` are for llama_cpp_speed.py."""
    file = gguf_file(model, kind, build)
    script = [
        str(_python(build)),
        str(Path(__file__).with_name("llama_cpp_speed.py")),
        f"--model={file}",
        *flags,
    ]
    return [
        (f"llama.cpp, {kind}", Engine(script).run),
        (f"llama.cpp, {kind}, flash attention", Engine([*script, "--flash-attention"]).run),
    ]
