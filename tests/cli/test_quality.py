"""A real model, against outputs that transformers made."""

import random

import pytest
import sacrebleu
from support.program import SANITIZED, lines_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer, and no new code is run")


@pytest.fixture
def model(shared):
    return shared / "models/multi30k-en-de"


@pytest.fixture
def sources(shared):
    return lines_of((shared / "data/multi30k/test2016.en").read_bytes())


@pytest.mark.parametrize(("beam", "name"), [(1, "greedy"), (4, "beam4")])
def test_float32_gives_the_lines_of_transformers(tolka, model, sources, device, beam, name):
    lines = tolka.translate_raw(
        model, sources, "--device", device, "--precision", "float32", "--beam", beam
    ).lines
    expected = lines_of((model / f"test2016.{name}.de").read_bytes())
    assert sum(a == b for a, b in zip(lines, expected, strict=True)) >= 995


def test_reduced_precision_loses_next_to_nothing(tolka, shared, model, sources, device):
    references = lines_of((shared / "data/multi30k/test2016.de").read_bytes())

    def bleu(precision):
        lines = tolka.translate(model, sources, "--device", device, "--precision", precision).lines
        return sacrebleu.corpus_bleu(lines, [references]).score

    full = bleu("float32")
    assert full >= 40.0
    for precision in ["int8"] if device == "cpu" else ["float16", "bfloat16", "int8"]:
        assert bleu(precision) >= full - 0.3


def test_fp8_raises_the_loss_by_under_one_percent(tolka, shared, model, gpu_problem):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    data = shared / "data/multi30k"
    flags = ("--source", data / "test2016.en", "--target", data / "test2016.de", "--device", "cuda")
    runs = [tolka.run("score", "-m", model, *flags, "--precision", name) for name in ("float32", "fp8")]
    if "fp8 needs an Ada GPU" in runs[1].error:
        pytest.skip(runs[1].error.strip())
    full, rounded = (-sum(map(float, done.lines)) for done in runs)
    print(f"FP8 raises the loss by {rounded / full - 1:.2%}")
    assert rounded != full and rounded < 1.01 * full


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_cpu_output_does_not_depend_on_order_batch_or_threads(tolka, model, sources, precision):
    lines = sources[:300]
    expected = dict(zip(lines, tolka.translate(model, lines, "--precision", precision).lines, strict=True))
    for batch, threads in ((1, 1), (7, 3), (300, 2)):
        random.Random(batch).shuffle(lines)
        done = tolka.translate(
            model, lines, "--precision", precision, "--batch-size", batch, "--threads", threads
        )
        assert done.lines == [expected[line] for line in lines]
