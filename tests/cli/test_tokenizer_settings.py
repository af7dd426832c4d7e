"""What tokenizer_config.json and its neighbours change. The peer tests ask transformers for the same."""

import json
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import models
from support.drivers import find_driver
from support.families import EXACT, SAMPLES, copy_sample
from support.models import edit_json
from support.program import lines_of, text_of

GAPS = "a .b c ?"
BRACES = ["a{b", "a { b}c", "{{a} "]
FORCED = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"


def ids_of(tolka, model, lines):
    done = subprocess.run(
        [find_driver(tolka, "print_tokens"), model], input=text_of(lines), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return [[int(word) for word in line.split()] for line in lines_of(done.stdout)]


def in_every_format(tolka, model):
    own, exported = model.parent / "own", model.parent / "exported"
    assert tolka.run("convert", "-m", model, "-o", own).lines == []
    assert tolka.run("convert", "-m", own, "-o", exported, "--format", "hf").lines == []
    return model, own, exported


def respelled(tolka, model, text):
    """The text, as the model's tokenizer gives it back."""
    length = len(ids_of(tolka, model, [text])[0])
    (line,) = tolka.translate_raw(model, ["a"], "--prefix", text, "--max-length", length, *EXACT).lines
    return line


def peer_tokenizer(model):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(model)


def write_t5(folder):
    (folder / "t5").mkdir()
    return models.write_random_t5(folder / "t5", decoder_start_token_id=0)


CLEAN_UPS = [
    ("t5", {}, GAPS),
    ("t5", {"clean_up_tokenization_spaces": True}, "a.b c?"),
    ("bart", {"clean_up_tokenization_spaces": True}, GAPS),
    ("bart", {"clean_up_tokenization_spaces": True, FORCED: True}, "a.b c?"),
]


def with_options(name, options, folder):
    model = write_t5(folder) if name == "t5" else copy_sample(name, folder)
    edit_json(model / "tokenizer_config.json", **options)
    return model


@pytest.mark.parametrize(("name", "options", "expected"), CLEAN_UPS)
def test_spaces_are_cleaned_up_only_if_asked_and_not_for_bpe(tolka, tmp_path, name, options, expected):
    for model in in_every_format(tolka, with_options(name, options, tmp_path)):
        assert respelled(tolka, model, GAPS).strip().startswith(expected)


@pytest.mark.peer
@pytest.mark.parametrize(("name", "options", "expected"), CLEAN_UPS)
def test_transformers_cleans_up_the_same_spaces(tolka, tmp_path, name, options, expected):
    for model in in_every_format(tolka, with_options(name, options, tmp_path))[::2]:
        tokenizer = peer_tokenizer(model)
        assert tokenizer.decode(tokenizer(GAPS).input_ids, skip_special_tokens=True).strip() == expected


def test_tolkas_format_cleans_up_bpe_if_it_says_so(tolka, tmp_path):
    own = in_every_format(tolka, copy_sample("bart", tmp_path))[1]
    edit_json(own / "config.json", tokenizer={"kind": "tokenizer_json", "clean_up_spaces": True})
    assert respelled(tolka, own, GAPS).strip().startswith("a.b c?")


def grow_vocabulary(model, more):
    """Returns the size that it had."""
    size = json.loads((model / "config.json").read_text())["vocab_size"]
    weights = load_file(model / "model.safetensors")
    for name in weights.keys() & {"shared.weight", "lm_head.weight", "model.shared.weight"}:
        weights[name] = np.pad(weights[name], ((0, more), (0, 0)))
    save_file(weights, model / "model.safetensors")
    edit_json(model / "config.json", vocab_size=size + more)
    return size


def write_with_braces(family, place, folder):
    """Returns the model, and the id of its opening brace."""
    model = write_t5(folder) if family == "t5" else models.write_copier(folder / "marian")
    size = grow_vocabulary(model, 3)
    tokens = [
        {"id": size + i, "content": content, "special": content == "<sep>", "normalized": False}
        | dict.fromkeys(("single_word", "lstrip", "rstrip"), False)
        for i, content in enumerate(["{", "}", "<sep>"])
    ]
    edit_json(model / "tokenizer_config.json", **{"extra_ids": 0} if family == "t5" else {})
    if place == "tokenizer_config.json":
        edit_json(model / place, added_tokens_decoder={token.pop("id"): token for token in tokens})
    elif place == "tokenizer.json":
        edit_json(model / place, added_tokens=tokens)
    else:
        edit_json(model / place, **{token["content"]: token["id"] for token in tokens})
        edit_json(model / "special_tokens_map.json", sep_token="<sep>")
    return model, size


@pytest.mark.parametrize("family", ["t5", "marian"])
@pytest.mark.parametrize("place", ["tokenizer_config.json", "added_tokens.json", "tokenizer.json"])
def test_tokens_added_beside_a_sentencepiece_model_are_read_and_written(tolka, tmp_path, family, place):
    original, brace = write_with_braces(family, place, tmp_path)
    for model in in_every_format(tolka, original):
        a, b, both, special = ids_of(tolka, model, ["a", "b", "a { b}", "<sep>"])
        assert both == [*a[:-1], brace, *b[:-1], brace + 1, a[-1]]
        assert brace + 2 not in special
        assert respelled(tolka, model, "a{ b}").startswith("a{ b}")


def test_an_added_token_without_an_embedding_is_refused(tolka, tmp_path):
    model = write_t5(tmp_path)
    edit_json(model / "added_tokens.json", **{"{": 999})
    assert tolka.translate_raw(model, ["a"]).failed('"{"', "999", "resize")


@pytest.mark.peer
@pytest.mark.parametrize("family", ["t5", "marian"])
@pytest.mark.parametrize("place", ["tokenizer_config.json", "added_tokens.json"])
def test_transformers_finds_the_same_added_tokens(tolka, tmp_path, family, place):
    for model in in_every_format(tolka, write_with_braces(family, place, tmp_path)[0])[::2]:
        assert ids_of(tolka, model, BRACES) == peer_tokenizer(model)(BRACES).input_ids


def test_do_lower_case_overrules_tokenizer_json(tolka, tmp_path):
    cased, lowered = ids_of(tolka, SAMPLES / "bert", ["Hé", "he"])
    assert cased != lowered
    original = with_options("bert", {"do_lower_case": True}, tmp_path)
    for model in in_every_format(tolka, original):
        assert ids_of(tolka, model, ["Hé"]) == [lowered]
    edit_json(original / "tokenizer_config.json", tokenizer_class="PreTrainedTokenizerFast")
    assert ids_of(tolka, original, ["Hé"]) == [cased]


@pytest.mark.peer
@pytest.mark.parametrize(
    "options",
    [
        {"do_lower_case": True},
        {"do_lower_case": True, "strip_accents": False},
        {"strip_accents": True, "tokenize_chinese_chars": False},
        {"do_lower_case": True, "tokenizer_class": "PreTrainedTokenizerFast"},
    ],
)
def test_transformers_normalizes_the_same(tolka, tmp_path, options):
    lines = ["Hé Café", "a日本b"]
    for model in in_every_format(tolka, with_options("bert", options, tmp_path))[::2]:
        assert ids_of(tolka, model, lines) == peer_tokenizer(model)(lines).input_ids


STARTS = [
    ("bart", {"decoder_start_token_id": None}, {"bos_token_id": 7}, 7),
    ("bart", {"decoder_start_token_id": None}, None, 0),
    ("bart", {"decoder_start_token_id": 2}, {"bos_token_id": 7}, 7),
    ("bart", {}, None, 0),
    ("flan-t5", {"bos_token_id": 5}, {"bos_token_id": 5}, 5),
]


def without_start(name, config, generation, folder):
    model = copy_sample(name, folder)
    for file, more in (("config.json", config), ("generation_config.json", generation)):
        keys = json.loads((model / file).read_text())
        (model / file).unlink()
        del keys["decoder_start_token_id"]
        if more is not None:
            edit_json(model / file, **keys | more)
    return model


@pytest.mark.parametrize(("name", "config", "generation", "start"), STARTS)
def test_the_start_token_falls_back_on_bos(tolka, tmp_path, name, config, generation, start):
    own = in_every_format(tolka, without_start(name, config, generation, tmp_path))[1]
    assert json.loads((own / "config.json").read_text())["tokens"]["start"] == start


@pytest.mark.peer
@pytest.mark.parametrize(("name", "config", "generation", "start"), STARTS)
def test_transformers_starts_from_the_same_token(tmp_path, name, config, generation, start):
    import torch
    import transformers

    folder = without_start(name, config, generation, tmp_path)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    assert model.generate(torch.tensor([[5, 6]]), max_new_tokens=2)[0, 0] == start
