"""Weights of few bits: Tolka's own, and the forms of others' checkpoints that need no peer to write."""

import json

import numpy as np
import pytest
from support.families import SAMPLES, expected_of, outputs_of
from support.quantized import INPUTS, random_weights, weights_of, write_folder


def convert(tolka, model, folder, precision):
    assert tolka.run("convert", "-m", model, "-o", folder, "--precision", precision).lines == []
    return folder


@pytest.mark.parametrize(("precision", "share", "error"), [("int4", 0.17, 0.09), ("fp8", 0.3, 0.03)])
def test_converted_weights_are_small_and_close_and_convert_again_unchanged(
    tolka, tmp_path, device, precision, share, error
):
    weights = random_weights()
    model = write_folder(tmp_path, weights)
    small = convert(tolka, model, tmp_path / "small", precision)
    assert (small / "model.safetensors").stat().st_size < share * (model / "model.safetensors").stat().st_size
    read = weights_of(tolka, small, tmp_path / "read")
    for name, values in weights.items():
        assert np.linalg.norm(read[name] - values) <= error * np.linalg.norm(values)
    exact = outputs_of(tolka, tmp_path / "read", INPUTS)
    np.testing.assert_allclose(outputs_of(tolka, small, INPUTS), exact, 0, 1e-4)
    assert np.abs(outputs_of(tolka, small, INPUTS, device, "auto") - exact).mean() < 2**-4 * exact.std()
    again = convert(tolka, small, tmp_path / "again", precision)
    assert (again / "model.safetensors").read_bytes() == (small / "model.safetensors").read_bytes()


@pytest.mark.parametrize("name", ["bart", "flan-t5", "gpt2", "bert", "whisper"])
def test_other_kinds_of_model_and_odd_widths_convert_too(tolka, tmp_path, name):
    small = convert(tolka, SAMPLES / name, tmp_path / "small", "int4")
    exact, near = (outputs_of(tolka, model, expected_of(name)) for model in (SAMPLES / name, small))
    assert 0 < np.abs(near - exact).mean() < 2**-2


@pytest.mark.parametrize("precision", ["int4", "fp8"])
def test_stored_blocks_of_the_first_version_open(tolka, precision):
    model = SAMPLES.parent / "blocks" / precision
    expected = json.loads((model / "expected.json").read_text())
    np.testing.assert_allclose(outputs_of(tolka, model, expected)[-1, :16], expected["outputs"], 0, 1e-3)


@pytest.mark.parametrize(
    ("quantization", "words"),
    [
        ({"quant_method": "bitsandbytes"}, "bitsandbytes"),
        ({"quant_method": "gptq", "bits": 3}, "bits"),
        ({"quant_method": "awq", "version": "gemv"}, "gemv"),
        ({"quant_method": "compressed-tensors", "format": "pack-quantized"}, "pack-quantized"),
    ],
)
def test_other_methods_are_refused_by_name(tolka, tmp_path, quantization, words):
    model = write_folder(tmp_path, random_weights(), quantization_config=quantization)
    assert tolka.run("convert", "-m", model, "-o", tmp_path / "out").failed("config.json", words)


def test_packed_weights_need_all_their_tensors_in_the_right_shapes(tolka, tmp_path):
    layer = "model.layers.0.self_attn.o_proj"
    packed = {
        f"{layer}.qweight": np.zeros((32, 256), np.int32),
        f"{layer}.qzeros": np.zeros((2, 32), np.int32),
        f"{layer}.scales": np.ones((2, 256), np.float16),
        f"{layer}.g_idx": np.arange(256, dtype=np.int32) // 128,
    }
    weights = {name: values for name, values in random_weights().items() if layer not in name}

    def attempt(case, tensors):
        model = write_folder(tmp_path / case, weights | tensors, quantization_config={"quant_method": "gptq"})
        return tolka.run("convert", "-m", model, "-o", tmp_path / case / "out")

    assert attempt("whole", packed).lines == []
    for name, values in packed.items():
        assert attempt(name, packed | {name: values[1:]}).failed(layer)
    assert attempt("group", packed | {f"{layer}.g_idx": np.full(256, 2, np.int32)}).failed("g_idx")
    assert attempt("alone", {f"{layer}.qweight": packed[f"{layer}.qweight"]}).failed("qzeros")
