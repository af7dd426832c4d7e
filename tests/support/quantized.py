"""A small Llama whose widths are whole blocks of every format, and GGUF files of it from the gguf package."""

import json

import gguf
import numpy as np
import safetensors
from safetensors.numpy import save_file

from support.families import SAMPLES, copy_sample
from support.models import edit_json

TYPES = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K", "Q5_K", "Q6_K"]
WIDTH, HEADS, KV_HEADS, HIDDEN = 256, 4, 2, 512
TOKENS = json.loads((SAMPLES / "llama/tokenizer.json").read_text())["model"]["vocab"]
INPUTS = {"source": [], "target": [1, *range(5, 40)]}
# GGUF's name, transformers' and the shape.
TENSORS = [
    ("token_embd", "model.embed_tokens", (len(TOKENS), WIDTH)),
    ("blk.0.attn_norm", "model.layers.0.input_layernorm", (WIDTH,)),
    ("blk.0.attn_q", "model.layers.0.self_attn.q_proj", (WIDTH, WIDTH)),
    ("blk.0.attn_k", "model.layers.0.self_attn.k_proj", (WIDTH // 2, WIDTH)),
    ("blk.0.attn_v", "model.layers.0.self_attn.v_proj", (WIDTH // 2, WIDTH)),
    ("blk.0.attn_output", "model.layers.0.self_attn.o_proj", (WIDTH, WIDTH)),
    ("blk.0.ffn_norm", "model.layers.0.post_attention_layernorm", (WIDTH,)),
    ("blk.0.ffn_gate", "model.layers.0.mlp.gate_proj", (HIDDEN, WIDTH)),
    ("blk.0.ffn_up", "model.layers.0.mlp.up_proj", (HIDDEN, WIDTH)),
    ("blk.0.ffn_down", "model.layers.0.mlp.down_proj", (WIDTH, HIDDEN)),
    ("output_norm", "model.norm", (WIDTH,)),
    ("output", "lm_head", (len(TOKENS), WIDTH)),
]


def random_weights():
    random = np.random.default_rng(1)
    return {
        f"{name}.weight": random.normal(len(shape) == 1, shape[-1] ** -0.5, shape).astype(np.float32)
        for _, name, shape in TENSORS
    }


def write_folder(parent, weights, **config):
    """In transformers' layout."""
    folder = copy_sample("llama", parent)
    (folder / "config.json").unlink()
    (folder / "generation_config.json").unlink()
    edit_json(
        folder / "config.json", model_type="llama", architectures=["LlamaForCausalLM"],
        hidden_size=WIDTH, intermediate_size=HIDDEN, num_hidden_layers=1, num_attention_heads=HEADS,
        num_key_value_heads=KV_HEADS, max_position_embeddings=64, rms_norm_eps=1e-5, rope_theta=500.0,
        vocab_size=len(TOKENS), bos_token_id=1, eos_token_id=2, tie_word_embeddings=False, **config,
    )  # fmt: skip
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def weights_of(tolka, model, folder):
    """As Tolka reads them, by transformers' names."""
    assert tolka.run("convert", "-m", model, "-o", folder, "--format", "hf").lines == []
    return {
        name: gguf.quants.dequantize(
            np.frombuffer(tensor["data"], np.uint8), gguf.GGMLQuantizationType[tensor["dtype"]]
        ).reshape(tensor["shape"])
        for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes())
    }


def _encoded(values, kind, random):
    """The package cannot write the K types, so their integers are random."""
    if not kind.name.endswith("_K"):
        return gguf.quants.quantize(values, kind)
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (values.size // weights, size), np.uint8)
    scales = random.uniform(0.8, 1.2, (len(blocks), 2))
    if kind.name == "Q6_K":
        blocks[:, -2:] = (scales[:, :1] * 4e-5).astype(np.float16).view(np.uint8)
    else:
        blocks[:, :4] = (
            (scales * [2e-4 if kind.name == "Q4_K" else 1e-4, 15e-4]).astype(np.float16).view(np.uint8)
        )
    return blocks.reshape(len(values), -1)


def write_gguf(file, types=("Q8_0",), edit=lambda writer: None, **options):
    """The matrices take the types in turn. Returns what the package decodes, as transformers has it."""
    writer = gguf.GGUFWriter(file, "llama", **options)
    writer.add_context_length(64)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(1)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(500)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(sorted(TOKENS, key=TOKENS.get))
    writer.add_token_types([2, 3, 3] + [1] * (len(TOKENS) - 3))
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_unk_token_id(0)
    weights = random_weights()
    random = np.random.default_rng(2)
    matrices = 0
    for name, theirs, shape in TENSORS:
        kind = gguf.GGMLQuantizationType[types[matrices % len(types)] if len(shape) == 2 else "F32"]
        matrices += len(shape) == 2
        data = _encoded(weights[f"{theirs}.weight"], kind, random)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
        values = gguf.quants.dequantize(data, kind)
        if name.endswith(("attn_q", "attn_k")):  # llama.cpp's RoPE rotates neighbours.
            values = values.reshape(-1, WIDTH // HEADS // 2, 2, WIDTH).swapaxes(1, 2).reshape(shape)
        weights[f"{theirs}.weight"] = values
    edit(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return weights
