"""Tiny models that transformers saved, against the results that it gave for them."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import families
from support.families import EXACT, NAMES, SAMPLES, check, copy_sample, expected_of, outputs_of
from support.models import edit_json


def convert(tolka, model, folder, *flags):
    assert tolka.run("convert", "-m", model, "-o", folder, *flags).lines == []
    return folder


def edit_weights(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def attempt(tolka, model):
    return tolka.run("convert", "-m", model, "-o", model.parent / "out")


@pytest.mark.parametrize("name", NAMES)
def test_results_are_those_of_transformers_in_both_formats(tolka, tmp_path, name):
    check(tolka, SAMPLES / name, expected_of(name))
    own = convert(tolka, SAMPLES / name, tmp_path / "own")
    exported = convert(tolka, own, tmp_path / "hf", "--format", "hf")
    check(tolka, exported, expected_of(name))
    again = convert(tolka, exported, tmp_path / "again")
    first, second = (json.loads((model / "config.json").read_text()) for model in (own, again))
    for key in ("labels", "classifier_relu"):  # An export has no head.
        first["architecture"].pop(key, None)
    assert second == first


@pytest.mark.parametrize("name", ["bart", "qwen3", "roberta", "whisper"])
def test_int8_weights_stay_close_and_are_exported_unchanged(tolka, tmp_path, name):
    rounded = convert(tolka, SAMPLES / name, tmp_path / "int8", "--precision", "int8")
    exported = convert(tolka, rounded, tmp_path / "hf", "--format", "hf")
    exact, near, again = (
        outputs_of(tolka, model, expected_of(name)) for model in (SAMPLES / name, rounded, exported)
    )
    # A weight moves by about 2^-8 of its row's deviation, and the outputs' deviation is near 1.
    assert 0 < np.abs(near - exact).mean() < 2**-5
    assert np.array_equal(again, near)


def shard(folder):
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    places = {name: f"model-0000{i % 3 + 1}-of-00003.safetensors" for i, name in enumerate(weights)}
    for file in set(places.values()):
        save_file({name: weights[name] for name in places if places[name] == file}, folder / file)
    edit_json(folder / "model.safetensors.index.json", weight_map=places)
    return places


def test_shards_are_read_by_their_folder_their_index_or_one_of_them(tolka, tmp_path):
    model = copy_sample("qwen3", tmp_path)
    shard(model)
    expected = expected_of("qwen3")
    whole = outputs_of(tolka, SAMPLES / "qwen3", expected)
    for name in ("", "model.safetensors.index.json", "model-00002-of-00003.safetensors"):
        assert np.array_equal(outputs_of(tolka, model / name, expected), whole)


def test_a_bad_index_is_refused(tolka, tmp_path):
    model = copy_sample("qwen3", tmp_path)
    places = shard(model)
    index = model / "model.safetensors.index.json"
    for file, words in [
        ("../model.safetensors", "beside the index"),
        ("absent.safetensors", "absent.safetensors, which is not there"),
        (3, "must be a string"),
    ]:
        edit_json(index, weight_map=places | {"model.norm.weight": file})
        assert attempt(tolka, model).failed(index.name, words)
    edit_json(index, weight_map={name: file for name, file in places.items() if name != "model.norm.weight"})
    assert attempt(tolka, model).failed("model.norm.weight")


def test_older_names_of_tensors_are_read(tolka, tmp_path):
    def older(name):
        name = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")
        return name.removeprefix("bert.")

    model = copy_sample("bert", tmp_path)
    edit_weights(model, lambda weights: {older(name): values for name, values in weights.items()})
    check(tolka, model, expected_of("bert"))


@pytest.mark.parametrize("name", ["llama", "qwen2"])
def test_older_names_of_rotary_settings_are_read(tolka, tmp_path, name):
    model = copy_sample(name, tmp_path)
    rope = json.loads((model / "config.json").read_text())["rope_parameters"]
    rope["type"] = rope.pop("rope_type")
    edit_json(
        model / "config.json", rope_parameters=None, rope_theta=rope.pop("rope_theta"), rope_scaling=rope
    )
    check(tolka, model, expected_of(name))


def test_a_translator_may_sample_by_default(tolka, tmp_path):
    model = copy_sample("bart", tmp_path)
    expected = expected_of("bart")

    def translate(**sampling):
        edit_json(model / "generation_config.json", do_sample=True, **sampling)
        return tolka.translate(
            model, expected["texts"], "--max-length", families.STEPS, "--seed", 1, *EXACT
        ).lines

    assert translate(top_k=1) == expected["continuations"] != translate(top_k=0, temperature=9)


def test_any_of_several_end_tokens_ends_a_text(tolka, tmp_path):
    model = copy_sample("mistral", tmp_path)
    expected = expected_of("mistral")
    last = expected["continuations"][0][4]
    token = json.loads((model / "tokenizer.json").read_text())["model"]["vocab"][last]
    edit_json(model / "generation_config.json", eos_token_id=[2, token])
    shorter = [text.split(last)[0] for text in expected["continuations"]]
    assert families.continuations_of(tolka, model, expected) == shorter


@pytest.mark.parametrize(
    ("name", "file", "change"),
    [
        ("llama", "config.json", {"model_type": "mixtral"}),
        ("llama", "config.json", {"architectures": ["LlamaForSequenceClassification"]}),
        ("llama", "config.json", {"quantization_config": {"quant_method": "hqq"}}),
        ("llama", "config.json", {"rope_scaling": {"rope_type": "proportional", "factor": 4}}),
        ("llama", "config.json", {"rope_scaling": {"rope_type": "linear"}}),
        ("llama", "config.json", {"partial_rotary_factor": 0.5}),
        ("llama", "config.json", {"head_dim": 512}),
        ("llama", "config.json", {"num_key_value_heads": 3}),
        ("mistral", "config.json", {"layer_types": ["full_attention", "linear_attention"]}),
        ("qwen2", "generation_config.json", {"eos_token_id": [0, 1, 2, 3, 4]}),
        ("qwen2", "generation_config.json", {"suppress_tokens": [0]}),
        ("flan-t5", "config.json", {"architectures": ["T5EncoderModel"]}),
        ("bart", "config.json", {"normalize_before": True}),
        ("bart", "generation_config.json", {"forced_decoder_ids": [[1, 5]]}),
        ("nllb", "tokenizer_config.json", {"legacy_behaviour": True}),
        ("bert", "config.json", {"position_embedding_type": "relative_key"}),
        ("bert", "config.json", {"is_decoder": True}),
        ("distilbert", "tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}),
        ("whisper", "preprocessor_config.json", {"hop_length": 80}),
    ],
)  # fmt: skip
def test_what_would_change_the_result_is_refused_by_name(tolka, tmp_path, name, file, change):
    model = copy_sample(name, tmp_path)
    edit_json(model / file, **change)
    assert attempt(tolka, model).failed(file, next(iter(change)))


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("whisper", "model.encoder.conv1.weight"),
        ("bart", "model.decoder.embed_positions.weight"),
        ("roberta", "embeddings.token_type_embeddings.weight"),
    ],
)
def test_a_tensor_of_another_shape_is_refused(tolka, tmp_path, name, tensor):
    model = copy_sample(name, tmp_path)
    edit_weights(model, lambda weights: weights | {tensor: weights[tensor][1:]})
    assert attempt(tolka, model).failed(tensor, "has shape")


def test_a_bias_that_the_family_lacks_is_not_dropped(tolka, tmp_path):
    own = convert(tolka, SAMPLES / "llama", tmp_path / "own")
    edit_weights(own, lambda weights: weights | {"decoder.norm.bias": np.ones(16, np.float32)})
    assert tolka.run("convert", "-m", own, "-o", tmp_path / "hf", "--format", "hf").failed(
        "decoder.norm.bias"
    )


def test_languages_go_by_any_of_their_codes(tolka):
    def score(*flags):
        return families.scores_of(tolka, SAMPLES / "nllb", expected_of("nllb") | {"flags": flags})

    assert score("--from", "fra_Latn", "--to", "German") == score("--from", "fr", "--to", "deu")
    assert score("--to", "de") == score("--from", "en", "--to", "de") != score("--from", "fr", "--to", "de")


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("nllb", [], ["--to", "deu_Latn"]),
        ("nllb", ["--to", "de-Cyrl"], ["script of 'de-Cyrl'", "it has deu_Latn"]),
        ("m2m-100", ["--to", "en"], ["--from"]),
        ("mbart", ["--to", "pl"], ["no tag", "zh_CN"]),
    ],
)
def test_an_unclear_direction_is_refused_with_the_choices(tolka, name, flags, words):
    assert tolka.translate(SAMPLES / name, ["a"], *flags).failed(*words, status=2)


@pytest.mark.parametrize(
    ("name", "key"), [("mbart", "decoder_start_token_id"), ("nllb", "forced_bos_token_id")]
)
def test_a_model_may_name_its_own_direction(tolka, tmp_path, name, key):
    model = copy_sample(name, tmp_path)
    expected = expected_of(name)
    edit_json(model / "generation_config.json", **{key: expected["target"][name == "nllb"]})
    edit_json(model / "tokenizer_config.json", src_lang="fr_XX" if name == "mbart" else "fra_Latn")
    check(tolka, model, expected | {"flags": []})


@pytest.mark.parametrize(
    ("command", "name", "advice"),
    [
        ("translate", "bert", "tolka embed"),
        ("translate", "whisper", "tolka transcribe"),
        ("embed", "llama", "tolka generate"),
        ("embed", "bart", "tolka translate"),
    ],
)
def test_a_model_of_another_kind_is_sent_to_its_command(tolka, command, name, advice):
    assert tolka.run(command, "-m", SAMPLES / name, *EXACT, text=b"a\n").failed(advice, status=2)
