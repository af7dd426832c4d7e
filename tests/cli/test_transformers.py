"""Folders that transformers wrote, against what it makes of them."""

import random

import pytest
from support.models import ALPHABET, character_pieces, edit_json
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer

MARIAN = {
    "d_model": 40, "encoder_layers": 2, "decoder_layers": 3, "encoder_ffn_dim": 50, "decoder_ffn_dim": 70,
    "encoder_attention_heads": 2, "decoder_attention_heads": 5, "max_position_embeddings": 64,
    "eos_token_id": 0,
}  # fmt: skip
T5 = {"d_model": 40, "d_kv": 12, "num_heads": 3, "d_ff": 50, "num_layers": 2, "decoder_start_token_id": 0}

MODELS = {
    "marian": MARIAN | {"activation_function": "swish", "scale_embedding": True},
    "marian-separate": MARIAN | {"activation_function": "gelu", "share_encoder_decoder_embeddings": False},
    "t5": T5 | {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20},
    "t5-gated": T5
    | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1},
}
SEARCHES = [
    {"num_beams": 1},
    {"num_beams": 4},
    {"num_beams": 3, "early_stopping": True, "length_penalty": 0.6, "min_length": 5},
    {"num_beams": 5, "early_stopping": "never", "length_penalty": 1.5, "renormalize_logits": True},
    {"num_beams": 1, "repetition_penalty": 1.7},
    {"num_beams": 1, "no_repeat_ngram_size": 1},
    {"num_beams": 4, "no_repeat_ngram_size": 2},
]


def save_random_model(name, folder):
    """Returns the model, and its pieces."""
    import torch
    import transformers

    torch.manual_seed(1)
    if name.startswith("t5"):
        data, pieces = character_pieces(pad_id=0, eos_id=1, unk_id=2)
        (folder / "spiece.model").write_bytes(data)
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(vocab_size=len(pieces), **MODELS[name])
        )
    else:
        data, pieces = character_pieces(eos_id=0, unk_id=1)
        pad = len(pieces)
        pieces.append("<pad>")
        for side in ("source", "target"):
            (folder / f"{side}.spm").write_bytes(data)
        edit_json(folder / "vocab.json", **{piece: i for i, piece in enumerate(pieces)})
        config = transformers.MarianConfig(
            vocab_size=pad + 1, pad_token_id=pad, decoder_start_token_id=pad, **MODELS[name]
        )
        model = transformers.MarianMTModel(config)
    with torch.no_grad():
        for key, values in model.state_dict().items():
            if "embed_positions" not in key:
                values.normal_(key.endswith("norm.weight"), 0.25)
        model.get_output_embeddings().weight[model.config.eos_token_id] *= 2  # So that some searches end.
    model.generation_config.suppress_tokens = [pieces.index(piece) for piece in ("<pad>", "<unk>", "▁")]
    model.save_pretrained(folder)
    return model.eval(), pieces


def random_words(count):
    generator = random.Random(count)
    return ["".join(generator.choices(ALPHABET, k=generator.randint(1, 40))) for _ in range(count)]


def ids_of(word, pieces):
    import torch

    return torch.tensor([[pieces.index(piece) for piece in ("▁", *word, "</s>")]])


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("name", MODELS)
def test_searches_agree(tolka, tmp_path, name, search):
    model, pieces = save_random_model(name, tmp_path)
    model.generation_config.update(max_length=25, **search)
    model.generation_config.save_pretrained(tmp_path)
    words = random_words(20)
    outputs = [model.generate(ids_of(word, pieces))[0, 1:] for word in words]
    expected = ["".join(pieces[i] for i in ids).removesuffix("</s>") for ids in outputs]
    assert tolka.translate_raw(tmp_path, words, "--precision", "float32").lines == expected


@pytest.mark.parametrize("form", ["safetensors", "zip", "legacy"])
@pytest.mark.parametrize("name", MODELS)
def test_scores_agree_from_every_form_of_weights(tolka, tmp_path, name, form):
    import torch

    model, pieces = save_random_model(name, tmp_path)
    if form != "safetensors":
        (tmp_path / "model.safetensors").unlink()
        torch.save(
            model.state_dict(), tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=form == "zip"
        )
    words = random_words(12)
    expected = []
    for source, target in zip(words, reversed(words), strict=True):
        labels = ids_of(target, pieces)
        expected.append(-model.double()(ids_of(source, pieces), labels=labels).loss.item() * labels.numel())
    (tmp_path / "targets").write_bytes(text_of(reversed(words)))
    flags = ["--source", "-", "--target", tmp_path / "targets", "--precision", "float32"]
    scores = tolka.run("score", "-m", tmp_path, *flags, text=text_of(words)).lines
    assert [float(score) for score in scores] == pytest.approx(expected, rel=1e-5)


def test_t5_small_agrees_on_news(tolka, shared):
    import transformers

    name = "google-t5/t5-small"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.T5ForConditionalGeneration.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    sources = lines_of((shared / "data/wmt/newstest2014.en").read_bytes())[:200]
    expected = []
    for first in range(0, 200, 20):
        prefixed = ["translate English to German: " + source for source in sources[first : first + 20]]
        ids = model.generate(**tokenizer(prefixed, padding=True, return_tensors="pt"), max_new_tokens=200)
        expected += tokenizer.batch_decode(ids, skip_special_tokens=True)
    flags = ["--to", "de", "--beam", 1, "--max-length", 200, "--precision", "float32"]
    lines = tolka.translate_raw(name, sources, *flags).lines
    different = [(a, b) for a, b in zip(lines, expected, strict=True) if a != b]
    print(f"{len(different)} of 200 lines differ")
    assert len(different) <= 2, different[:3]
