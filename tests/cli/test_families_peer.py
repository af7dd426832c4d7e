"""Each family against transformers: on random models, on real ones, and on what Tolka writes."""

import json
import subprocess

import numpy as np
import pytest
from support import families
from support.drivers import find_driver
from support.families import EXACT, NAMES, check
from support.models import download, edit_json
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer

REAL_MODELS = [
    "google/flan-t5-small",
    "facebook/bart-large-cnn",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "FacebookAI/xlm-roberta-base",
    "openai/whisper-tiny",
]
QUESTION = "Answer the question: which river flows through Vienna, and into which sea does it run in the end?"


@pytest.fixture(scope="module")
def peer():
    from support import saved_families

    return saved_families


def export(tolka, model, folder):
    assert tolka.run("convert", "-m", model, "-o", folder / "own").lines == []
    assert tolka.run("convert", "-m", folder / "own", "-o", folder / "hf", "--format", "hf").lines == []
    return folder / "hf"


def assert_same(results, expected):
    for key, value in expected.items():
        if key in ("outputs", "means", "scores"):
            np.testing.assert_allclose(results[key], value, 0, 1e-4)
        else:
            assert results[key] == value


@pytest.mark.parametrize("name", NAMES)
def test_a_random_model_in_shards_agrees_and_so_does_its_export(tolka, peer, tmp_path, name):
    peer.save(name, tmp_path / name, width=48, max_shard_size="20KB")
    assert (tmp_path / name / "model.safetensors.index.json").exists()
    expected = peer.results_of(tmp_path / name)
    print(f"{name}: largest error {check(tolka, tmp_path / name, expected):.1e}")
    assert_same(peer.results_of(export(tolka, tmp_path / name, tmp_path)), expected)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", NAMES)
def test_16_bit_weights_that_are_read_in_place_agree(tolka, peer, tmp_path, name, dtype):
    import torch

    peer.save(name, tmp_path, width=64, dtype=getattr(torch, dtype), max_shard_size="20KB")
    check(tolka, tmp_path, peer.results_of(tmp_path))


@pytest.mark.parametrize("labels", [1, 2])
@pytest.mark.parametrize("name", families.ENCODERS)
def test_a_random_reranker_agrees(tolka, peer, tmp_path, name, labels):
    peer.save(name, tmp_path, width=48, labels=labels)
    for options in ({}, {"query": "a longer query " * 70}):
        query, passages, scores = peer.relevance_of(tmp_path, **options).values()
        assert families.rerank(tolka, tmp_path, query, passages) == pytest.approx(scores, abs=1e-4)


def test_a_real_reranker_agrees(tolka, peer, shared):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    passages = lines_of((shared / "data/wmt/newstest2014.en").read_bytes())[:30]
    passages += ["The Danube flows through Vienna.", " ".join(passages)]
    expected = peer.relevance_of(download(name), QUESTION, passages)["scores"]
    assert families.rerank(tolka, name, QUESTION, passages) == pytest.approx(expected, rel=1e-3)


def test_the_text_model_of_a_multimodal_gemma_agrees(tolka, peer, tmp_path):
    import transformers

    text = peer.save("gemma3", tmp_path, width=48)
    expected = peer.results_of(tmp_path)
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    whole = transformers.Gemma3ForConditionalGeneration(
        transformers.Gemma3Config(text_config=text.config, vision_config=vision)
    )
    whole.model.language_model.load_state_dict(text.model.state_dict())
    whole.generation_config = text.generation_config
    for original in (True, False):  # The published names, and those of the classes.
        whole.save_pretrained(tmp_path, save_original_format=original)
        check(tolka, tmp_path, expected)


def test_shards_from_torch_save_are_read(tolka, peer, tmp_path):
    import torch

    weights = peer.save("bart", tmp_path, width=32).state_dict()
    expected = peer.results_of(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    places = {name: f"pytorch_model-0000{i % 2 + 1}-of-00002.bin" for i, name in enumerate(weights)}
    for file in set(places.values()):
        torch.save({name: weights[name] for name in places if places[name] == file}, tmp_path / file)
    edit_json(tmp_path / "pytorch_model.bin.index.json", weight_map=places)
    check(tolka, tmp_path, expected)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 100.0}}),
        (
            "qwen2",
            {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 0, "layer_types": None},
        ),
        (
            "qwen2",
            {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1, "layer_types": None},
        ),
        (
            "qwen3",
            {
                "rope_parameters": {
                    "rope_type": "yarn",
                    "rope_theta": 20.0,
                    "factor": 4.0,
                    "original_max_position_embeddings": 64,
                }
            },
        ),
        ("mistral", {"sliding_window": None}),
        ("mistral", {"layer_types": ["sliding_attention", "full_attention"]}),
        ("m2m-100", {"pad_token_id": 3}),
    ],
)
def test_other_settings_agree(tolka, peer, tmp_path, name, change):
    peer.save(name, tmp_path, width=32)
    edit_json(tmp_path / "config.json", **change)
    check(tolka, tmp_path, peer.results_of(tmp_path))


@pytest.mark.parametrize("name", REAL_MODELS)
def test_a_real_model_agrees(tolka, peer, name):
    folder = download(name)
    expected = peer.results_of(folder, [QUESTION])
    if (folder / "modules.json").exists():
        expected["means"] /= np.linalg.norm(expected["means"])
    # Tolka fetches what it needs by itself.
    print(f"{name}: largest error {check(tolka, name, expected):.1e}")


@pytest.mark.parametrize(
    ("name", "hidden"),
    [(name, None) for name in REAL_MODELS if "whisper" not in name]
    + [(name, "tokenizer.json") for name in REAL_MODELS if "bert" in name or "bart" in name],
)
def test_a_real_model_gets_the_ids_of_its_own_tokenizer(tolka, shared, tmp_path, name, hidden):
    import transformers

    folder = download(name)
    for file in folder.iterdir():
        if file.name != hidden:
            (tmp_path / file.name).symlink_to(file)
    files = sorted((shared / "data/multilingual").glob("*.txt"))
    lines = [line for file in files for line in lines_of(file.read_bytes())]
    command = [find_driver(tolka, "print_tokens"), tmp_path]
    ours = lines_of(subprocess.run(command, input=text_of(lines), stdout=subprocess.PIPE, check=True).stdout)
    theirs = [
        " ".join(map(str, ids)) for ids in transformers.AutoTokenizer.from_pretrained(folder)(lines).input_ids
    ]
    different = [case for case in zip(lines, ours, theirs, strict=True) if case[1] != case[2]]
    assert not different, f"{len(different)} of {len(lines)}: {min(different, key=lambda case: len(case[0]))}"


@pytest.mark.parametrize(
    "name", [name for name in REAL_MODELS if "flan" in name or "Smol" in name or "Mini" in name]
)
def test_transformers_gives_the_same_for_a_real_models_export(tolka, peer, tmp_path, name):
    folder = download(name)
    assert_same(
        peer.results_of(export(tolka, folder, tmp_path), [QUESTION]), peer.results_of(folder, [QUESTION])
    )


def test_bart_summarises_as_transformers_does(tolka, peer, shared):
    folder = download("facebook/bart-large-cnn")
    article = " ".join((shared / "data/wmt/newstest2014.en").read_text().splitlines()[:10])
    model, tokenizer = peer.load(folder)
    ids = model.generate(**tokenizer(article, return_tensors="pt"))[0]
    assert tolka.translate_raw(folder, [article], *EXACT).lines == [
        tokenizer.decode(ids, skip_special_tokens=True)
    ]


def test_transformers_transcribes_with_an_exported_whisper(tolka, tmp_path):
    import transformers

    folder = download("openai/whisper-tiny")
    exported = export(tolka, folder, tmp_path)
    theirs, ours = (
        json.loads((model / "generation_config.json").read_text()) for model in (folder, exported)
    )
    for key in (
        "lang_to_id",
        "task_to_id",
        "suppress_tokens",
        "begin_suppress_tokens",
        "no_timestamps_token_id",
    ):
        assert ours[key] == theirs[key]

    def transcribe(model):
        inputs = transformers.AutoProcessor.from_pretrained(model)(
            families.sound_for([16000]), sampling_rate=16000, return_tensors="pt"
        )
        whisper = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(model)
        return whisper.generate(**inputs, max_new_tokens=8).tolist()

    assert transcribe(exported) == transcribe(folder)


# Without smoothing in the output layer, these differences are 0.18 and 0.33.
@pytest.mark.parametrize(("name", "bound"), [("google-t5/t5-small", 0.12), ("google/flan-t5-small", 0.16)])
def test_int8_keeps_the_scores_of_a_t5(tolka, shared, tmp_path, name, bound):
    for language in ("en", "de"):
        lines = (shared / f"data/wmt/newstest2014.{language}").read_bytes().split(b"\n")
        (tmp_path / language).write_bytes(b"\n".join(lines[::15]) + b"\n")
    command = ["score", "-m", download(name), "--device", "cpu", "--to", "de", "--token-scores"]

    def scores(precision):
        lines = tolka.run(*command, "--precision", precision, tmp_path / "en", tmp_path / "de").lines
        return np.array([float(score) for line in lines for score in line.split("\t")[1].split()])

    assert np.sqrt(np.mean((scores("int8") - scores("float32")) ** 2)) < bound
