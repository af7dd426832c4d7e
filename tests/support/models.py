"""Small models in Hugging Face's layout, made without PyTorch, and real ones from the hub."""

import io
import json
import string
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from safetensors.numpy import save_file

from support import byte_pairs

ALPHABET = string.ascii_letters + string.digits + ".,:!?'-äöüßé€日本語。😀"
POSITIONS = 64


def character_pieces(**ids):
    """A SentencePiece model with a piece for each character, and its pieces."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(ALPHABET)]), model_writer=model, model_type="char", minloglevel=2,
        character_coverage=1.0, normalization_rule_name="identity", bos_id=-1, **ids,
    )  # fmt: skip
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [processor.id_to_piece(i) for i in range(len(processor))]


def download(name):
    import huggingface_hub

    wanted = ["*.json", "*.txt", "*.model", "model.safetensors"]
    try:
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=wanted, ignore_patterns="onnx/*"))
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


def edit_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


def _copying_weights(count, width):
    """Cross-attention matches the fastest sinusoids, and so fetches the source's token at the same position.

    Tokens live in the slowest sinusoids' columns, as pairs of opposite values, which a norm treats all alike.
    """
    half = width // 2
    fast = np.r_[0:16, half : half + 16]
    slow = np.r_[half // 2 : half, half + half // 2 : width]
    table = np.zeros((count, width))
    table[:, slow] = np.kron(np.random.default_rng(1).choice([-1, 1], (count, len(slow) // 2)), [2, -2])
    matcher = np.zeros((width, width))
    for head in (0, half):
        matcher[head + np.arange(len(fast)), fast] = 16
        matcher[head : head + len(fast), half - 2 : half] = -8  # This pair sums to 0, but for a norm's shift.
    fetcher = np.diag(np.isin(np.arange(width), slow) * 4)

    weights = {}
    for side, attentions in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        shapes = {
            f"{name}.{part}_proj": (width, width) for name in attentions for part in ("q", "k", "v", "out")
        }
        shapes |= {f"{name}_layer_norm": (width,) for name in [*attentions, "final"]}
        for name, shape in (shapes | {"fc1": (4, width), "fc2": (width, 4)}).items():
            weights[f"model.{side}.layers.0.{name}.weight"] = np.full(shape, len(shape) == 1)
            weights[f"model.{side}.layers.0.{name}.bias"] = np.zeros(shape[0])
    for part, matrix in {"q": matcher, "k": matcher, "v": fetcher, "out": fetcher}.items():
        weights[f"model.decoder.layers.0.encoder_attn.{part}_proj.weight"] = matrix
    return table, weights


def write_copier(folder, tags=(), separate_vocabularies=False):
    """A MarianMT model whose translation is its source, so that every output is known in advance."""
    folder.mkdir(exist_ok=True)
    model, pieces = character_pieces(eos_id=0, unk_id=1)
    pieces += [*tags, "<pad>"]
    width = 256
    table, weights = _copying_weights(len(pieces), width)
    (folder / "source.spm").write_bytes(model)
    (folder / "target.spm").write_bytes(model)
    edit_json(folder / "vocab.json", **{piece: i for i, piece in enumerate(pieces)})
    edit_json(folder / "tokenizer_config.json", source_lang="en", separate_vocabs=separate_vocabularies)
    if separate_vocabularies:
        order = [0, 1, *range(len(pieces) - 2, 1, -1), len(pieces) - 1]
        edit_json(folder / "target_vocab.json", **{pieces[old]: new for new, old in enumerate(order)})
        weights |= {
            "model.encoder.embed_tokens.weight": table,
            "model.decoder.embed_tokens.weight": table[order],
        }
    else:
        weights["model.shared.weight"] = table
    save_file(
        {name: values.astype(np.float32) for name, values in weights.items()}, folder / "model.safetensors"
    )
    stack = {"layers": 1, "ffn_dim": 4, "attention_heads": 2}
    edit_json(
        folder / "config.json", model_type="marian", vocab_size=len(pieces), d_model=width, eos_token_id=0,
        pad_token_id=len(pieces) - 1, max_position_embeddings=POSITIONS, activation_function="relu",
        share_encoder_decoder_embeddings=not separate_vocabularies,
        **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()},
    )  # fmt: skip
    return folder


def write_random_t5(folder, deviation=0.3, tags=(), **config):
    model, pieces = character_pieces(pad_id=0, eos_id=1, unk_id=2, user_defined_symbols=list(tags))
    (folder / "spiece.model").write_bytes(model)
    width = 32
    shapes = {"shared": (len(pieces), width), "lm_head": (len(pieces), width)}
    for side, attentions in (
        ("encoder", ["SelfAttention"]),
        ("decoder", ["SelfAttention", "EncDecAttention"]),
    ):
        block = f"{side}.block.0.layer"
        shapes |= {
            f"{side}.final_layer_norm": (width,),
            f"{block}.0.SelfAttention.relative_attention_bias": (32, 2),
        }
        for i, name in enumerate([*attentions, "DenseReluDense"]):
            shapes[f"{block}.{i}.layer_norm"] = (width,)
            for part in ("wi", "wo") if name == "DenseReluDense" else "qkvo":
                shapes[f"{block}.{i}.{name}.{part}"] = (width, width)
    random = np.random.default_rng(2)
    weights = {
        f"{name}.weight": random.normal(len(shape) == 1, deviation, shape) for name, shape in shapes.items()
    }
    save_file(
        {name: values.astype(np.float32) for name, values in weights.items()}, folder / "model.safetensors"
    )
    edit_json(
        folder / "config.json", model_type="t5", vocab_size=len(pieces), d_model=width, d_ff=width, d_kv=16,
        num_heads=2, num_layers=1, eos_token_id=1, pad_token_id=0, tie_word_embeddings=False, **config,
    )  # fmt: skip
    return folder


RECITAL = "Hi,\né日😀!"


def write_reciter(folder, prefix="transformer."):
    """A GPT-2 model that follows each byte of RECITAL with the next, between its start and its end."""
    folder.mkdir(exist_ok=True)
    count = len(byte_pairs.write_tokenizer(folder))
    width = 64
    table = np.random.default_rng(3).normal(size=(count, width))
    chain = [count - 1, *RECITAL.encode(), count - 1]
    head = np.zeros((count, width))
    head[chain[1:]] = table[chain[:-1]] / 2
    weights = {"wte.weight": table, "wpe.weight": np.zeros((POSITIONS, width))}
    for name in ("ln_f", "h.0.ln_1", "h.0.ln_2"):
        weights |= {f"{name}.weight": np.ones(width), f"{name}.bias": np.zeros(width)}
    shapes = {"attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width)}
    for name, shape in (shapes | {"mlp.c_fc": (width, 4), "mlp.c_proj": (4, width)}).items():
        weights |= {f"h.0.{name}.weight": np.zeros(shape), f"h.0.{name}.bias": np.zeros(shape[1])}
    weights = {prefix + name: values for name, values in weights.items()} | {"lm_head.weight": head}
    save_file(
        {name: values.astype(np.float32) for name, values in weights.items()}, folder / "model.safetensors"
    )
    edit_json(
        folder / "config.json", model_type="gpt2", vocab_size=count, n_embd=width, n_head=2, n_layer=1,
        n_inner=4, n_positions=POSITIONS, bos_token_id=count - 1, eos_token_id=count - 1,
        tie_word_embeddings=False,
    )  # fmt: skip
    return folder
