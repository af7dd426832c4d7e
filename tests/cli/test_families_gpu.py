"""A random model of each family on a GPU, against the CPU. It needs transformers, but no network."""

import json

import numpy as np
import pytest
from support import families
from support.families import NAMES, TEXTS, outputs_of

pytestmark = pytest.mark.peer

WIDTH = 128
# Bounds on the errors of outputs whose deviation is near 1: some 30 roundings, each of 2^-11 in float16 and
# 2^-8 in bfloat16. With int8 both devices get the same rounded weights, so float16's roundings remain.
BOUNDS = {"float32": 1e-3, "float16": 0.015, "bfloat16": 0.12, "int8": 0.015}
# Beside int8 weights, these compute in bfloat16.
WIDE = (
    "t5",
    "mt5",
    "umt5",
    "llama",
    "mistral",
    "qwen2",
    "qwen3",
    "gemma",
    "gemma2",
    "gemma3_text",
    "hunyuan_v1_dense",
    "phi3",
)


@pytest.fixture(scope="module")
def peer(gpu_problem):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    from support import saved_families

    return saved_families


@pytest.fixture(scope="module", params=NAMES)
def case(request, peer, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    peer.save(request.param, folder, WIDTH)
    return folder, peer.results_of(folder)


def check_on_gpu(tolka, folder, inputs, precision):
    bound = BOUNDS[precision]
    if precision == "int8":
        exact, folder = folder, folder / f"{folder.name}-rounded"
        assert tolka.run("convert", "-m", exact, "-o", folder, "--precision", "int8").lines == []
        if json.loads((exact / "config.json").read_text())["model_type"] in WIDE:
            bound = BOUNDS["bfloat16"]
    flags = ("--device", "cuda", "--precision", precision)
    error = np.abs(
        outputs_of(tolka, folder, inputs, "cuda", precision) - outputs_of(tolka, folder, inputs)
    ).max()
    print(f"{folder.name} in {precision}: largest error {error:.1e}")
    assert error < bound
    if "means" in inputs:
        cpu = families.embed(tolka, folder, TEXTS, *families.EXACT, "--pooling", "mean")
        assert families.embed(tolka, folder, TEXTS, *flags, "--pooling", "mean") == pytest.approx(
            cpu, abs=bound
        )
    if "scores" not in inputs:
        return
    cpu = families.scores_of(tolka, folder, inputs)
    summed = bound * len(inputs["target"]) ** 0.5
    assert families.scores_of(tolka, folder, inputs, flags) == pytest.approx(cpu, abs=summed)
    # The cache and the search. Coarser rounding may choose otherwise where two tokens are close.
    continuations = families.continuations_of(tolka, folder, inputs, flags)
    assert len(continuations) == len(TEXTS)
    if precision == "float32":
        assert continuations == families.continuations_of(tolka, folder, inputs)


@pytest.mark.parametrize("precision", BOUNDS)
def test_a_family_agrees_with_the_cpu(tolka, case, precision):
    check_on_gpu(tolka, *case, precision)


def save_large_t5(peer, folder, scaled):
    """Scales one matrix of each feed-forward network. Returns the largest activation that comes of it."""
    import torch

    model = peer.save("flan-t5", folder, WIDTH).eval()
    peaks = []
    for name, module in model.named_modules():
        if name.endswith("DenseReluDense"):
            # Each weight stays in float16's range.
            with torch.no_grad():
                getattr(module, scaled).weight *= 1e5
            module.wo.register_forward_hook(
                lambda _, inputs, output: peaks.append(
                    (output if scaled == "wo" else inputs[0]).abs().max().item()
                )
            )
    ids = torch.arange(3, 30)[None]
    model(ids, decoder_input_ids=ids)
    model.save_pretrained(folder)
    return max(peaks)


@pytest.mark.parametrize("precision", ["float16", "int8"])
def test_t5_agrees_when_its_residual_stream_passes_the_range_of_float16(tolka, peer, tmp_path, precision):
    assert save_large_t5(peer, tmp_path, "wo") > 65504
    check_on_gpu(tolka, tmp_path, peer.results_of(tmp_path), precision)


def test_t5_is_right_by_default_when_its_hidden_layer_passes_that_range(tolka, peer, tmp_path):
    assert save_large_t5(peer, tmp_path, "wi_1") > 65504
    inputs = peer.results_of(tmp_path)
    check_on_gpu(tolka, tmp_path, inputs, "bfloat16")
    for precision in ("auto", "int8"):
        done = tolka.translate_raw(
            tmp_path, TEXTS, "--device", "cuda", "--precision", precision, "--max-length", 4
        )
        assert len(done.lines) == len(TEXTS)
        assert precision == "int8" or "bfloat16" in done.error
    assert tolka.translate_raw(tmp_path, TEXTS, "--device", "cuda", "--precision", "float16").failed(
        "overflow"
    )
