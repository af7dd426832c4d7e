"""LoRA's folders as models. test_tuning_peer.py compares them with peft."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support import families
from support.families import EXACT, copy_sample
from support.models import edit_json
from support.program import text_of
from support.training import flags, metrics, train

PAIRS = {"the cafe": "Hello", "42 more": "then 4"}
PROMPT = {"prompt": "{text}:", "to": "de"}
IDS = {"source": [], "target": [2, 8, 6, 11, 9]}
WEIGHTS = "adapter_model.safetensors"
QUERY = "base_model.model.model.layers.0.self_attn.q_proj"


@pytest.fixture
def options(tmp_path):
    (tmp_path / "pairs").write_bytes(text_of(map("\t".join, PAIRS.items())))
    base = copy_sample("qwen3", tmp_path)
    (base / "generation_config.json").unlink()
    # LoRA leaves the output layer alone, so that must be able to give each token a clear lead.
    weights = load_file(base / "model.safetensors")
    weights["lm_head.weight"] *= 4 / np.linalg.norm(weights["lm_head.weight"], axis=1, keepdims=True)
    save_file(weights, base / "model.safetensors")
    recipe = {"lora": 8, "learning_rate": 0.02, "batch_tokens": 40, "steps": 10}
    return PROMPT | recipe | {"from_model": base, "tsv": tmp_path / "pairs"}


@pytest.fixture
def adapter(tolka, tmp_path, options):
    train(tolka, tmp_path / "adapter", **options)
    return tmp_path / "adapter"


@pytest.mark.parametrize("rounding", [None, "int8", "int4"])
def test_an_adapter_learns_and_is_a_model(tolka, tmp_path, options, device, rounding):
    if rounding:
        converting = flags(model=options["from_model"], output=tmp_path / "small", precision=rounding)
        assert tolka.run("convert", *converting).lines == []
        options["from_model"] = tmp_path / "small"
    run = tmp_path / "run"
    train(
        tolka,
        run,
        valid_tsv=options["tsv"],
        valid_metric="loss",
        **options | {"steps": 200, "device": device},
    )
    assert metrics(run, "valid_chrf")[200] == pytest.approx(100)
    assert all(".lora_" in name for file in run.glob("*.safetensors") for name in load_file(file))
    assert tolka.run("convert", "-m", run, "-o", tmp_path / "merged").lines == []
    for model in (run, run / WEIGHTS, tmp_path / "merged"):
        lines = tolka.translate_raw(model, PAIRS, *flags(**PROMPT, device=device)).lines
        assert [line.strip() for line in lines] == list(PAIRS.values())


def test_training_goes_on_from_an_adapter(tolka, tmp_path, options, adapter):
    valid = {"from_model": adapter, "valid_tsv": options["tsv"], "steps": 1}
    train(tolka, tmp_path / "more", **options | valid)
    train(
        tolka, tmp_path / "all", **{key: value for key, value in (options | valid).items() if key != "lora"}
    )
    assert metrics(tmp_path / "more", "valid_loss")[0] == pytest.approx(
        metrics(tmp_path / "all", "valid_loss")[0], abs=0.01
    )
    assert metrics(tmp_path / "more", "loss")[1] < metrics(adapter, "loss")[1] - 0.3
    config = json.loads((tmp_path / "more/adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == str(options["from_model"])
    other = flags(**options | {"from_model": adapter, "lora": 4})
    assert tolka.run("train", "-o", tmp_path / "other", *other).failed("rank 8", status=2)


def test_alpha_scales_the_product(tolka, adapter):
    before = families.outputs_of(tolka, adapter, IDS)
    edit_json(adapter / "adapter_config.json", lora_alpha=32)
    assert np.abs(families.outputs_of(tolka, adapter, IDS) - before).max() > 0.1
    tensors = load_file(adapter / WEIGHTS)
    save_file({name: values / 2 for name, values in tensors.items()}, adapter / WEIGHTS)
    np.testing.assert_allclose(families.outputs_of(tolka, adapter, IDS), before, 0, 1e-5)


def generate(tolka, model):
    return tolka.run("generate", "-m", model, "-p", "a", "--max-length", 2, *EXACT)


def test_a_base_that_has_changed_or_moved_is_named(tolka, tmp_path, options, adapter):
    base = options["from_model"]
    moved = shutil.copytree(base, tmp_path / "moved")
    save_file(
        {name: 2 * x for name, x in load_file(base / "model.safetensors").items()}, base / "model.safetensors"
    )
    assert generate(tolka, adapter).failed(str(base), "have changed")
    assert tolka.run("train", "-o", adapter, *flags(**options)).failed("--from-model")
    shutil.rmtree(base)
    assert generate(tolka, adapter).failed("base_model_name_or_path", str(base))
    edit_json(adapter / "adapter_config.json", base_model_name_or_path=str(moved))
    assert generate(tolka, adapter).status == 0
    edit_json(adapter / "adapter_config.json", base_model_name_or_path=str(adapter))
    assert generate(tolka, adapter).failed("an adapter too")


@pytest.mark.parametrize(
    ("settings", "tensors", "words"),
    [
        ({"peft_type": "IA3"}, {}, "only LORA"),
        ({"use_dora": True}, {}, "use_dora"),
        ({"init_lora_weights": "pissa"}, {}, "init_lora_weights"),
        ({"alpha_pattern": {".*q_proj": 2}}, {}, "regular expressions"),
        ({}, {f"{QUERY}.lora_B.weight": None}, "lacks"),
        ({}, {f"{QUERY}.lora_A.weight": np.zeros((8, 3), "f")}, "does not fit the base"),
        ({}, {f"{QUERY}.lora_A.weight": np.zeros((2000, 1), "f")}, "limit is 1024"),
        ({}, {"base_model.model.model.norm.weight": np.zeros(16, "f")}, "model.norm.weight"),
    ],
)
def test_what_would_run_wrongly_is_refused(tolka, adapter, settings, tensors, words):
    edit_json(adapter / "adapter_config.json", **settings)
    changed = load_file(adapter / WEIGHTS) | tensors
    save_file({name: values for name, values in changed.items() if values is not None}, adapter / WEIGHTS)
    assert generate(tolka, adapter).failed(words)


@pytest.mark.parametrize("more", [{"optimizer": "muon"}, {"quantize_bits": 8}, {"lora": 0}])
def test_flags_that_do_not_go_with_lora_are_named(tolka, tmp_path, options, more):
    assert tolka.run("train", "-o", tmp_path / "run", *flags(**options | more)).failed("--lora", status=2)


def test_a_run_keeps_its_kind(tolka, options, adapter):
    before = (adapter / WEIGHTS).read_bytes()
    del options["lora"]
    assert tolka.run("train", "-o", adapter, *flags(**options)).failed("cannot resume", "--lora")
    (adapter / "checkpoint.safetensors").unlink()
    assert tolka.run("train", "-o", adapter, *flags(**options)).failed("would overwrite")
    assert (adapter / WEIGHTS).read_bytes() == before
