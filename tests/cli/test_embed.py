"""tolka embed."""

import json

import numpy as np
import pytest
from support.families import EXACT, SAMPLES, copy_sample, embed, expected_of, outputs_of
from support.models import edit_json
from support.server import Server

POOLINGS = {
    "cls_token": lambda states: states[0],
    "max_tokens": lambda states: states.max(0),
    "mean_tokens": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / len(states) ** 0.5,
    "weightedmean_tokens": lambda states: np.average(states, 0, np.arange(len(states)) + 1),
    "lasttoken": lambda states: states[-1],
}


def with_modules(folder, *later, **pooling):
    model = copy_sample("bert", folder)
    modules = [
        {"path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(["Transformer", "Pooling", *later])
    ]
    (model / "modules.json").write_text(json.dumps(modules))
    (model / "1_Pooling").mkdir()
    edit_json(model / "1_Pooling/config.json", **pooling)
    return model


@pytest.fixture(scope="module")
def sample(tolka):
    """A text and its states."""
    expected = expected_of("bert")
    return expected["texts"][-1], outputs_of(tolka, SAMPLES / "bert", expected)


@pytest.mark.parametrize("modes", [["cls_token"], list(POOLINGS)])
@pytest.mark.parametrize("normalizes", [False, True])
def test_the_models_own_pooling_is_used_in_every_format(tolka, tmp_path, sample, modes, normalizes):
    text, states = sample
    flags = {f"pooling_mode_{mode}": mode in modes for mode in POOLINGS}
    model = with_modules(tmp_path, *["Normalize"] * normalizes, **flags)
    vector = np.concatenate([POOLINGS[mode](states) for mode in modes])
    vector /= np.linalg.norm(vector) if normalizes else 1
    assert tolka.run("convert", "-m", model, "-o", tmp_path / "own").lines == []
    assert tolka.run("convert", "-m", tmp_path / "own", "-o", tmp_path / "hf", "--format", "hf").lines == []
    for folder in (model, tmp_path / "own", tmp_path / "hf"):
        assert embed(tolka, folder, [text])[0] == pytest.approx(vector, abs=1e-5)


def test_pooling_modes_may_be_named(tolka, tmp_path, sample):
    text, states = sample
    model = with_modules(tmp_path, pooling_mode=["max", "cls"])
    assert embed(tolka, model, [text])[0] == pytest.approx(np.r_[states.max(0), states[0]], abs=1e-5)


@pytest.mark.parametrize("architecture", ["BertForMaskedLM", "BertForPreTraining", "BertModel"])
def test_a_plain_pretrained_encoder_gets_the_mean(tolka, tmp_path, sample, architecture):
    text, states = sample
    model = copy_sample("bert", tmp_path)
    edit_json(model / "config.json", architectures=[architecture])
    assert embed(tolka, model, [text])[0] == pytest.approx(states.mean(0), abs=1e-5)


@pytest.mark.parametrize(
    ("architecture", "words"),
    [
        ("BertForSequenceClassification", "reranker or classifier (BertForSequenceClassification)"),
        ("BertForTokenClassification", "reranker or classifier"),
        ("HF_ColBERT", "do not say how to pool"),
    ],
)
def test_any_other_needs_a_pooling_in_every_format(tolka, tmp_path, sample, architecture, words):
    text, states = sample
    model = copy_sample("bert", tmp_path)
    edit_json(model / "config.json", architectures=[architecture])
    assert tolka.run("embed", "-m", model, text=b"").failed(words, status=2)
    assert tolka.run("convert", "-m", model, "-o", tmp_path / "own").lines == []
    assert tolka.run("convert", "-m", tmp_path / "own", "-o", tmp_path / "hf", "--format", "hf").lines == []
    for folder in (model, tmp_path / "own", tmp_path / "hf"):
        assert tolka.run("embed", "-m", folder, text=b"").failed("--pooling", status=2)
        assert embed(tolka, folder, [text], "--pooling", "cls", *EXACT)[0] == pytest.approx(
            states[0], abs=1e-5
        )


@pytest.mark.parametrize(
    ("word", "mode"),
    [("cls", "cls_token"), ("mean", "mean_tokens"), ("max", "max_tokens"), ("last", "lasttoken")],
)
def test_a_given_pooling_takes_the_place_of_the_models_own(tolka, tmp_path, sample, word, mode):
    text, states = sample
    model = with_modules(tmp_path, "Normalize", pooling_mode="weightedmean")
    vector = POOLINGS[mode](states)
    found = embed(tolka, model, [text], "--pooling", word, *EXACT)[0]
    assert found == pytest.approx(vector / np.linalg.norm(vector), abs=1e-5)


def test_the_server_takes_a_pooling_for_each_encoder(tolka):
    served = ["-m", f"plain={SAMPLES / 'bert'}", "-m", f"tuned={SAMPLES / 'distilbert'}", *EXACT]
    with Server(tolka, *served) as server:
        assert [model["kind"] for model in server.get("/v1/models").json["data"]] == ["embedder", "reranker"]
    assert tolka.run("serve", "--port", 0, *served, "--pooling=max", "--pooling=x=cls").failed("x", status=2)
    with Server(tolka, *served, "--pooling", "tuned=cls") as server:
        for name, folder, word in (("plain", "bert", "mean"), ("tuned", "distilbert", "cls")):
            (found,) = server.post("/v1/embeddings", model=name, input="a b").json["data"]
            expected = embed(tolka, SAMPLES / folder, ["a b"], "--pooling", word, *EXACT)[0]
            assert found["embedding"] == pytest.approx(expected, abs=1e-6)


def test_a_vector_does_not_depend_on_its_neighbours(tolka, device):
    texts = ["", *("a b " * (i % 9) + str(i) for i in range(300))]
    flags = ("--device", device, "--precision", "float32")
    together = embed(tolka, SAMPLES / "roberta", texts, *flags)
    assert together.shape == (301, 16)
    for i in (0, 8, 300):
        alone = embed(tolka, SAMPLES / "roberta", [texts[i]], *flags)[0]
        assert alone == pytest.approx(together[i], abs=0 if device == "cpu" else 1e-4)


@pytest.mark.parametrize("limit", [6, 48])
def test_a_long_text_is_cut_with_a_warning(tolka, tmp_path, limit):
    model = with_modules(tmp_path)
    if limit < 48:
        edit_json(model / "sentence_bert_config.json", max_seq_length=limit)
    fitting = "a " * (limit - 2)
    texts = [fitting, fitting + "b", " " * 50_000 + fitting + "é " * 100_000, fitting[2:]]
    done = tolka.run("embed", "-m", model, "--quiet", *EXACT, text="\n".join(texts).encode())
    assert done.lines[0] == done.lines[1] == done.lines[2] != done.lines[3]
    assert [f"line {i}: " in done.error for i in (1, 2, 3, 4)] == [False, True, True, False]
    assert f"first {limit} tokens" in done.error


def test_another_module_is_refused_by_name(tolka, tmp_path):
    assert tolka.run("embed", "-m", with_modules(tmp_path, "Dense"), text=b"").failed("modules.json", "Dense")


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("1_Pooling/config.json", {"pooling_mode": "median"}),
        ("sentence_bert_config.json", {"do_lower_case": True}),
        ("config_sentence_transformers.json", {"default_prompt_name": "query"}),
    ],
)
def test_what_would_change_the_result_is_refused_by_name(tolka, tmp_path, file, change):
    model = with_modules(tmp_path)
    edit_json(model / file, **change)
    assert tolka.run("embed", "-m", model, text=b"").failed(file, next(iter(change)))
