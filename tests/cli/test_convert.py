"""tolka convert, and Tolka's own model folders."""

import json
import shutil

import pytest
from support import models
from support.program import ROOT, text_of

VERSION_1 = ROOT / "tests/formats/samples/version1"


def convert(tolka, model, folder, *flags):
    return tolka.run("convert", "--model", model, "-o", folder, *flags)


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_format_version_1_is_still_read(tolka, tmp_path):
    """The expected values are those of transformers 5.27.1, for the model that the sample was made from."""
    sources = ["Hello", "a cat"]
    assert tolka.translate(VERSION_1, sources, "--precision", "float32").lines == ["PPkkéé", "2PPPPP"]
    (tmp_path / "targets").write_bytes(text_of(["Hallo", "Katze"]))
    flags = ["--source", "-", "--target", tmp_path / "targets", "--precision", "float32"]
    scores = tolka.run("score", "-m", VERSION_1 / "model.safetensors", *flags, text=text_of(sources)).lines
    assert [float(score) for score in scores] == pytest.approx([-36.25084, -33.17998], rel=1e-5)


WRITERS = {
    "marian": lambda folder: models.write_copier(folder, tags=[">>deu<<"]),
    "marian-separate": lambda folder: models.write_copier(folder, separate_vocabularies=True),
    "t5": lambda folder: models.write_random_t5(
        folder,
        task_specific_params={
            "translation_en_to_de": {"prefix": "x ", "num_beams": 2, "early_stopping": True}
        },
    ),
    "gpt2": models.write_reciter,
}


@pytest.mark.parametrize("family", WRITERS)
def test_a_model_survives_both_formats(tolka, tmp_path, family):
    original, own, exported, again = (tmp_path / name for name in ("original", "own", "hf", "again"))
    original.mkdir()
    WRITERS[family](original)
    assert convert(tolka, original, own).lines == []
    assert convert(tolka, own, exported, "--format", "hf").lines == []
    assert convert(tolka, exported, again).lines == []

    def output(model):
        if family == "gpt2":
            return tolka.run("generate", "-m", model, "-p", "a", "--temperature", 9, "--seed", 1).lines
        return tolka.translate(model, ["a cat", "Hello"], "--to", "de", "--max-length", 9).lines

    assert output(original) == output(own) == output(exported) == output(again)
    first, second = (json.loads((model / "config.json").read_text()) for model in (own, again))
    for config in (first, second):
        config["architecture"].pop("output_bias")  # MarianMT always has one.
    assert first == second


def test_nothing_is_overwritten(tolka, tmp_path):
    model = shutil.copytree(VERSION_1, tmp_path / "model")
    (tmp_path / "link").symlink_to(model)
    for target in (model, tmp_path / "link", tmp_path, model / "vocab.json"):
        assert convert(tolka, model, target, "--format", "hf").failed("new or empty")
    assert files_in(model) == files_in(VERSION_1)


def test_another_format_is_refused_by_name(tolka, tmp_path):
    assert convert(tolka, VERSION_1, tmp_path, "--format", "onnx").failed("onnx", status=2)


@pytest.mark.parametrize("change", [{"norm": "rms"}, {"norm_epsilon": 0.001}, {"embedding_scale": 2}])
def test_what_transformers_cannot_express_is_refused_with_the_reason(tolka, tmp_path, change):
    model = shutil.copytree(VERSION_1, tmp_path / "model")
    architecture = json.loads((model / "config.json").read_text())["architecture"]
    models.edit_json(model / "config.json", architecture=architecture | change)
    assert convert(tolka, model, tmp_path / "out", "--format", "hf").failed("marian", next(iter(change)))
    assert files_in(tmp_path / "out") == {}
