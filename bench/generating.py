"""The rows of GPT-2 124M: a prompt of 32 tokens, and then exactly 256 new ones, greedily."""

import json
import shutil
import sys
from pathlib import Path

import limits
import numpy as np
import peer_libraries
import table
import workloads
from safetensors.numpy import load_file
from table import Engine, Measurement, Rival

PROMPT = (
    "The ferry left the harbour an hour before dawn, and by the time the sun rose over the hills, most of "
    "the people on board had gone back to sleep"
)
PROMPT_TOKENS, LENGTH = 32, 256
GGUF_NAMES = {
    "wte": "token_embd",
    "wpe": "position_embd",
    "ln_f": "output_norm",
    "h.": "blk.",
    "ln_1": "attn_norm",
    "ln_2": "ffn_norm",
    "attn.c_attn": "attn_qkv",
    "attn.c_proj": "attn_output",
    "mlp.c_fc": "ffn_up",
    "mlp.c_proj": "ffn_down",
}


def _write_gguf(model: Path, file: Path) -> None:
    """In Q8_0, with the output layer tied."""
    import gguf

    config = json.loads((model / "config.json").read_text())
    writer = gguf.GGUFWriter(file, "gpt2")
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_block_count(config["n_layer"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    ids = json.loads((model / "vocab.json").read_text())
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_merges((model / "merges.txt").read_text().splitlines()[1:])
    for name, values in load_file(model / "model.safetensors").items():
        if name.endswith(".attn.bias"):
            continue
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        if values.ndim == 1 or name.startswith("position"):
            writer.add_tensor(name, values)
        else:
            rows = np.ascontiguousarray(values.T if name.startswith("blk") else values)
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quants.quantize(rows, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _llama_cpp(model: Path, threads: int, build: Path) -> list[Rival]:
    """Its time leaves out the prompt and the choice of each token."""
    if not shutil.which("llama-bench"):
        print("There is no llama-bench on the PATH, so llama.cpp is left out.", file=sys.stderr)
        return []
    work = workloads.work_folder(build)
    file = work / "gpt2-q8_0.gguf"
    if not file.exists():
        _write_gguf(model, work / "draft.gguf")
        (work / "draft.gguf").rename(file)

    def rival(flash: int) -> Rival:
        flags = f"-t {threads} -p 0 -d {PROMPT_TOKENS} -n {LENGTH} -fa {flash} -r 1 -o json".split()

        def measure() -> Measurement:
            return Measurement(
                json.loads(table.output_of(["llama-bench", "-m", file, *flags]))[0]["avg_ts"], None
            )

        return f"llama.cpp, Q8_0{', flash attention' * flash}", measure

    return [rival(0), rival(1)]


def cpu_limit(model: Path, cores: limits.Cores, tokens: int) -> float | None:
    weights = limits.weights_of(model)[1]
    return cores.limit(
        tokens, limits.Phase(weights, PROMPT_TOKENS, 1), limits.Phase(weights, tokens, tokens - 1)
    )


def rivals(model: Path, device: str, streams: int, build: Path, threads: int, has_peer: bool) -> list[Rival]:
    precision = "int8" if device == "cpu" else "float16"
    settings = {"prompt": PROMPT, "length": LENGTH, "streams": streams, "threads": threads}
    flags = [
        f"--{name}={value}" for name, value in (settings | {"device": device, "precision": precision}).items()
    ]
    own: Rival = ("", Engine([str(build / "bin/generate_speed"), f"--model={model}", *flags]).run)
    if not has_peer:
        return [own]
    script = [sys.executable, str(Path(__file__).with_name("ctranslate2_generate.py")), *flags]
    script.append(f"--model={workloads.for_ctranslate2(model, precision, build)}")
    peers: list[Rival] = [
        (f"CTranslate2, {name}", Engine(script, environment=variables).run)
        for name, variables in peer_libraries.on(device, build).items()
    ]
    return [own, table.fastest(peers + (_llama_cpp(model, threads, build) if device == "cpu" else []))]
