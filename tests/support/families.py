"""Checks a model against the results that support.saved_families gets from transformers."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support.drivers import find_driver
from support.program import PATIENCE, ROOT, text_of

SAMPLES = ROOT / "tests/formats/samples/families"
TRANSLATORS = ["flan-t5", "bart", "mbart", "mbart-50", "m2m-100", "nllb", "mt5", "umt5", "pegasus"]
LANGUAGE_MODELS = [
    "gpt2",
    "llama",
    "mistral",
    "qwen2",
    "qwen3",
    "gemma",
    "gemma2",
    "gemma3",
    "hunyuan",
    "phi3",
]
ENCODERS = ["bert", "roberta", "xlm-roberta", "distilbert", "camembert", "mpnet"]
NAMES = [*TRANSLATORS, *LANGUAGE_MODELS, *ENCODERS, "whisper"]
TEXTS = ("Hello", "the café, then 42 more.")
STEPS = 10
FIRST_TIMESTAMP = 268  # Of the sample Whisper.
EXACT = ("--precision", "float32", "--device", "cpu")


def copy_sample(name, folder):
    return shutil.copytree(SAMPLES / name, folder / name)


def expected_of(name):
    return json.loads((SAMPLES / name / "expected.json").read_text())


def sound_for(shape):
    return np.sin(np.arange(np.prod(shape)) ** 1.5).astype(np.float32).reshape(shape)


def outputs_of(tolka, folder, inputs, device="cpu", precision="float32"):
    """The logits, or an encoder's last states, for the ids or the sound in `inputs`."""
    with tempfile.NamedTemporaryFile() as file:
        if "sound" in inputs:
            Path(file.name).write_bytes(sound_for(inputs["sound"]).tobytes())
        source = file.name if "sound" in inputs else " ".join(map(str, inputs["source"]))
        target = " ".join(map(str, inputs["target"]))
        done = subprocess.run(
            [find_driver(tolka, "print_outputs"), folder, device, precision, source, target],
            env=os.environ | {"TOLKA_CACHE": str(tolka.cache)}, capture_output=True, timeout=PATIENCE,
        )  # fmt: skip
    assert done.returncode == 0, done.stderr.decode()
    return np.frombuffer(done.stdout, np.float32).reshape(len(inputs["target"] or inputs["source"]), -1)


def embed(tolka, folder, texts, *flags):
    lines = tolka.run("embed", "-m", folder, *(flags or EXACT), text=text_of(texts)).lines
    return np.array([line.split(" ") for line in lines], float)


def rerank(tolka, folder, query, passages, *flags):
    """The scores, in the passages' order."""
    lines = tolka.run(
        "rerank", "-m", folder, "--query", query, *(flags or EXACT), text=text_of(passages)
    ).lines
    return [score for _, score in sorted((int(line.split()[0]), float(line.split()[1])) for line in lines)]


def scores_of(tolka, folder, expected, flags=EXACT):
    text = text_of(expected["texts"])
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(text)
        sides = ["--source", "-", "--target", file.name] if "flags" in expected else ["--text", "-"]
        done = tolka.run("score", "-m", folder, *sides, *expected.get("flags", []), *flags, text=text)
    return [float(line) for line in done.lines]


def continuations_of(tolka, folder, expected, flags=EXACT):
    flags = ("--max-length", STEPS, *flags)
    if "flags" in expected:
        return tolka.translate(
            folder, expected["texts"], "--raw", "--beam", 1, *expected["flags"], *flags
        ).lines
    runs = [
        tolka.run("generate", "-m", folder, "-p", text, "--raw", "--temperature", 0, *flags)
        for text in expected["texts"]
    ]
    return ["\n".join(done.lines) for done in runs]


def check(tolka, folder, expected):
    """Returns the outputs' largest error. `expected` may have only their last rows and first columns."""
    theirs = np.array(expected["outputs"])
    error = np.abs(outputs_of(tolka, folder, expected)[-len(theirs) :, : theirs.shape[1]] - theirs).max()
    assert error < 1e-3, error
    if "means" in expected:
        means = embed(tolka, folder, expected["texts"], "--pooling", "mean", *EXACT)
        np.testing.assert_allclose(means, expected["means"], 0, 1e-3)
    if "scores" in expected:
        np.testing.assert_allclose(scores_of(tolka, folder, expected), expected["scores"], 1e-5, 1e-3)
        np.testing.assert_equal(continuations_of(tolka, folder, expected), expected["continuations"])
    return error


def copy_short_whisper(folder):
    """It is random, but for being sure that it hears German. Each window of one second gets a few tokens."""
    return shutil.copytree(Path(__file__).parents[1] / "audio/samples/whisper", folder / "whisper")
