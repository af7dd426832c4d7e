"""GGUF files that llama.cpp's own tools convert and quantise, against llama.cpp and transformers."""

import ctypes
import functools
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from support import families, peer_packages
from support.drivers import find_driver
from support.models import download, edit_json
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The converter leaves these out of a file, or insists on them.
AS_PUBLISHED = {
    "mistral": {"sliding_window": None},
    "gemma2": {"query_pre_attn_scalar": 256},
    "gemma3": {"query_pre_attn_scalar": 256, "layer_types": ["sliding_attention"] * 2},
    "hunyuan": {
        "max_position_embeddings": 32768,
        "rope_parameters": {"rope_type": "dynamic", "alpha": 9.0, "factor": 1.0, "rope_theta": 10000.0},
    },
}


def convert(folder, file, kind):
    script = peer_packages.llama_cpp_source() / "convert_hf_to_gguf.py"
    subprocess.run([sys.executable, script, folder, "--outfile", file, "--outtype", kind], check=True)
    return file


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    """Gives the file of a type such as Q4_K_M."""
    import llama_cpp

    folder = tmp_path_factory.mktemp("gguf")
    whole = convert(download(SMOL), folder / "smol.gguf", "bf16")

    @functools.cache
    def quantized(kind):
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        file = folder / f"smol-{kind}.gguf"
        assert llama_cpp.llama_model_quantize(bytes(whole), bytes(file), ctypes.byref(options)) == 0
        return file

    return quantized


@pytest.fixture(scope="module")
def paragraphs(shared):
    lines = lines_of((shared / "data/wmt/newstest2014.en").read_bytes())
    return [" ".join(lines[i : i + 8]) for i in range(0, 2000, 100)]


def our_loss(tolka, model, texts):
    return -sum(map(float, tolka.run("score", "-m", model, "--text", "-", text=text_of(texts)).lines))


def their_loss(file, texts):
    """And the count of tokens."""
    import llama_cpp

    model = llama_cpp.Llama(str(file), logits_all=True, n_threads=1, n_threads_batch=1, verbose=False)
    loss = count = 0
    for text in texts:
        ids = [model.token_bos(), *model.tokenize(text.encode(), add_bos=False)]
        model.reset()
        model.eval(ids)
        logprobs = llama_cpp.Llama.logits_to_logprobs(model.scores[: len(ids) - 1])
        loss -= logprobs[np.arange(len(ids) - 1), ids[1:]].sum(dtype=float)
        count += len(ids) - 1
    return loss, count


@pytest.mark.parametrize("kind", ["Q8_0", "Q4_0", "Q4_K_M", "Q5_K_M", "Q6_K"])
def test_the_perplexity_is_that_of_llama_cpp(tolka, smol, paragraphs, kind):
    theirs, count = their_loss(smol(kind), paragraphs)
    ours = our_loss(tolka, smol(kind), paragraphs)
    print(f"{kind}: {np.exp(ours / count):.3f} against {np.exp(theirs / count):.3f} on {count} tokens")
    assert np.exp((ours - theirs) / count) == pytest.approx(1, abs=0.01)


def test_int4_loses_no_more_than_q4_0(tolka, smol, paragraphs, tmp_path):
    assert tolka.run("convert", "-m", SMOL, "-o", tmp_path / "int4", "--precision", "int4").lines == []
    theirs, count = their_loss(smol("Q4_0"), paragraphs)
    ours = our_loss(tolka, tmp_path / "int4", paragraphs)
    print(f"int4: {np.exp(ours / count):.3f} against {np.exp(theirs / count):.3f}")
    assert ours <= theirs
    assert (tmp_path / "int4/model.safetensors").stat().st_size <= smol("Q4_0").stat().st_size


@pytest.mark.parametrize(
    "name", ["smol", "gpt-2", "llama-bpe", "llama-spm", "qwen2", "mpt", "starcoder", "refact", "command-r"]
)
def test_the_ids_are_those_of_llama_cpp(tolka, smol, shared, name):
    import llama_cpp

    samples = peer_packages.llama_cpp_source() / "models"
    file = smol("Q4_K_M") if name == "smol" else samples / f"ggml-vocab-{name}.gguf"
    texts = sorted((shared / "data/multilingual").glob("*.txt"))
    lines = [line for text in texts for line in lines_of(text.read_bytes())]
    lines += ["  two spaces, a\ttab  and 1234567 digits ", "I'LL say: don't!!", "🦙.cpp"]
    command = [find_driver(tolka, "print_tokens"), file]
    ours = lines_of(subprocess.run(command, input=text_of(lines), stdout=subprocess.PIPE, check=True).stdout)
    model = llama_cpp.Llama(str(file), vocab_only=True, verbose=False)
    if name == "qwen2":  # Qwen was trained on composed text, but llama.cpp leaves that step out.
        lines = [unicodedata.normalize("NFC", line) for line in lines]
    theirs = [" ".join(map(str, model.tokenize(line.encode()))) for line in lines]
    different = [case for case in zip(lines, ours, theirs, strict=True) if case[1] != case[2]]
    assert not different, f"{len(different)} of {len(lines)}: {min(different, key=lambda case: len(case[0]))}"


@pytest.mark.parametrize("name", [name for name in families.LANGUAGE_MODELS if name != "gpt2"])
def test_a_converted_model_of_each_family_agrees_with_transformers(tolka, tmp_path, name):
    from support import saved_families

    saved_families.save(name, tmp_path / name, width=48)
    edit_json(tmp_path / name / "config.json", **AS_PUBLISHED.get(name, {}))
    expected = saved_families.results_of(tmp_path / name)
    script = families.ROOT / "tests/support/convert_to_gguf.py"
    source = peer_packages.llama_cpp_source()
    subprocess.run([sys.executable, script, source, tmp_path / name, tmp_path / "a.gguf"], check=True)
    outputs = families.outputs_of(tolka, tmp_path / "a.gguf", expected)
    np.testing.assert_allclose(outputs, expected["outputs"], 0, 1e-3)
