"""GGUF files that the gguf package writes and decodes."""

import struct

import gguf
import numpy as np
import pytest
from support.families import EXACT, outputs_of
from support.quantized import INPUTS, TYPES, weights_of, write_folder, write_gguf


def generate(tolka, model):
    return tolka.run("generate", "-m", model, "-p", "he is", "--temperature", 0, "--max-length", 8, *EXACT)


@pytest.mark.parametrize("types", [*([kind] for kind in TYPES), TYPES[::-1]], ids="-".join)
def test_each_type_and_a_mix_decode_exactly(tolka, tmp_path, types):
    weights = write_gguf(tmp_path / "a.gguf", types)
    np.testing.assert_equal(weights_of(tolka, tmp_path / "a.gguf", tmp_path / "read"), weights)
    expected = outputs_of(tolka, write_folder(tmp_path, weights), INPUTS)
    np.testing.assert_allclose(outputs_of(tolka, tmp_path / "a.gguf", INPUTS), expected, 0, 1e-4)


@pytest.mark.parametrize("types", [*([kind] for kind in TYPES[3:]), TYPES[::-1]], ids="-".join)
def test_the_default_precision_stays_close(tolka, tmp_path, device, types):
    write_gguf(tmp_path / "a.gguf", types)
    exact = outputs_of(tolka, tmp_path / "a.gguf", INPUTS)
    near = outputs_of(tolka, tmp_path / "a.gguf", INPUTS, device, "auto")
    # Activations keep about 8 bits.
    assert np.abs(near - exact).mean() < 2**-5 * exact.std()


def test_the_tokenizer_comes_from_the_file_and_survives_conversion(tolka, tmp_path):
    weights = write_gguf(tmp_path / "a.gguf")
    expected = generate(tolka, write_folder(tmp_path, weights)).lines
    assert tolka.run("convert", "-m", tmp_path / "a.gguf", "-o", tmp_path / "own").lines == []
    assert generate(tolka, tmp_path / "a.gguf").lines == generate(tolka, tmp_path / "own").lines == expected
    assert (tmp_path / "own/model.safetensors").stat().st_size < 1.01 * (tmp_path / "a.gguf").stat().st_size


def test_a_split_model_is_read_by_its_folder_or_any_part(tolka, tmp_path):
    (tmp_path / "parts").mkdir()
    write_gguf(tmp_path / "a.gguf")
    write_gguf(tmp_path / "parts/a.gguf", split_max_tensors=5)
    parts = sorted((tmp_path / "parts").iterdir())
    assert len(parts) == 3
    whole = generate(tolka, tmp_path / "a.gguf").lines
    for model in (tmp_path / "parts", *parts):
        assert generate(tolka, model).lines == whole
    parts[0].rename(tmp_path / "parts/renamed.gguf")
    assert generate(tolka, parts[1]).failed(parts[0].name, "not beside it")
    assert generate(tolka, tmp_path / "parts/renamed.gguf").failed("part of a split model")


def test_a_folder_of_several_models_names_them(tolka, tmp_path):
    for name in ("a-Q8_0.gguf", "mmproj-a.gguf"):
        write_gguf(tmp_path / name)
    assert generate(tolka, tmp_path).lines == generate(tolka, tmp_path / "a-Q8_0.gguf").lines
    write_gguf(tmp_path / "a-Q4_0.gguf")
    assert generate(tolka, tmp_path).failed("a-Q4_0.gguf, a-Q8_0.gguf")


def tensor_of(kind):
    data = np.zeros((2, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
    return lambda writer: writer.add_tensor("more.weight", data, raw_dtype=kind)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (tensor_of(gguf.GGMLQuantizationType.Q2_K), "the type Q2_K"),
        (tensor_of(gguf.GGMLQuantizationType.IQ4_XS), "the type IQ4_XS"),
        (tensor_of(gguf.GGMLQuantizationType.MXFP4), "the type MXFP4"),
        (tensor_of(gguf.GGMLQuantizationType.Q8_0), "more.weight"),
        (lambda writer: writer.add_string("general.architecture", "mamba"), "mamba"),
        (lambda writer: writer.add_expert_count(8), "mixture of experts"),
        (lambda writer: writer.add_tokenizer_model("bert"), "tokenizer.ggml.model"),
        (lambda writer: writer.add_block_count(2), "blk.1."),
        (lambda writer: writer.add_feed_forward_length(256), "has shape"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tolka, tmp_path, edit, words):
    write_gguf(tmp_path / "a.gguf", edit=edit)
    assert generate(tolka, tmp_path / "a.gguf").failed("a.gguf", words)


def test_a_damaged_file_is_refused(tolka, tmp_path):
    file = tmp_path / "a.gguf"
    write_gguf(file)
    whole = file.read_bytes()
    huge = struct.pack("<Q", 2**62)
    for data in (
        *(whole[:size] for size in (10, 100, 2000, len(whole) - 100)),
        *(whole[:place] + huge + whole[place + 8 :] for place in (8, 16, 24)),
    ):
        file.write_bytes(data)
        assert generate(tolka, file).failed("a.gguf")
    write_gguf(file, endianess=gguf.GGUFEndian.BIG, types=["F32"])
    assert generate(tolka, file).failed("big-endian")
