"""CTranslate2's interface on a tiny model of its converter's, with the results that it gave."""

import asyncio
import json
import logging
import shutil

import numpy as np
import pytest
from support.peer_files import SAMPLES, ct2_bytes, read_ct2
from support.program import text_of

ctranslate2 = pytest.importorskip(
    "tolka.ctranslate2", reason="the build has no Python package; see TOLKA_PYTHON"
)

MODEL = SAMPLES / "ct2"
EXPECTED = json.loads((MODEL / "expected.json").read_text())
SOURCES, TARGETS, TRANSLATIONS = (
    [line.split() for line in EXPECTED[key]] for key in ("sources", "targets", "translations")
)


@pytest.fixture(scope="module")
def translator():
    return ctranslate2.Translator(MODEL, intra_threads=1)


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    """That model's decoder alone."""
    folder = tmp_path_factory.mktemp("generator")
    variables = read_ct2(MODEL / "model.bin")
    own = {
        name: values
        for name, values in variables.items()
        if name.startswith("decoder/") and "/attention/" not in name
    }
    (folder / "model.bin").write_bytes(ct2_bytes(own, spec="TransformerDecoderSpec"))
    (folder / "config.json").write_text(json.dumps({"bos_token": "</s>"}))
    shutil.copy(MODEL / "target_vocabulary.json", folder / "vocabulary.json")
    return ctranslate2.Generator(folder, intra_threads=1)


def best_of(results):
    return [result.hypotheses[0] for result in results]


def test_translations_and_scores_are_the_peers(device):
    translator = ctranslate2.Translator(MODEL, device, compute_type={device: "float32"})
    assert (translator.device, translator.compute_type) == (device, "float32")
    assert best_of(translator.translate_batch(SOURCES)) == TRANSLATIONS
    scores = [sum(result.log_probs) for result in translator.score_batch(SOURCES, TARGETS)]
    assert scores == pytest.approx(EXPECTED["scores"], abs=1e-3)


def test_every_way_to_call_gives_the_same(translator, tmp_path):
    handles = translator.translate_batch(SOURCES, asynchronous=True, max_batch_size=9, batch_type="tokens")
    assert best_of(handle.result() for handle in reversed(handles)) == TRANSLATIONS[::-1]
    assert handles[0].done() and handles[0].result()[0] == {"tokens": TRANSLATIONS[0]}
    assert best_of(translator.translate_iterable(iter(SOURCES * 40))) == TRANSLATIONS * 40
    (tmp_path / "in").write_bytes(text_of(EXPECTED["sources"]))
    assert translator.translate_file(tmp_path / "in", tmp_path / "out").num_examples == len(SOURCES)
    assert (tmp_path / "out").read_text().splitlines() == EXPECTED["translations"]
    for path, options in ((tmp_path / "in", {}), (tmp_path / "out", {"beam_size": 0})):
        with pytest.raises(ValueError, match=r"both an input|beam is 0"):
            translator.translate_file(tmp_path / "in", path, **options)
        assert path.read_text()


def test_a_file_costs_neither_the_model_nor_an_old_result(tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "model")
    translator = ctranslate2.Translator(model, intra_threads=1)
    source, output = tmp_path / "in", tmp_path / "out"
    source.write_bytes(text_of(EXPECTED["sources"]))
    for name in ("model.bin", "source_vocabulary.json"):
        with pytest.raises(ValueError, match="both an input"):
            translator.translate_file(source, model / name)
        assert (model / name).read_bytes() == (MODEL / name).read_bytes()

    output.write_text("old")
    once = {"source_tokenize_fn": str.split, "target_detokenize_fn": lambda _, left=["first"]: left.pop()}
    with pytest.raises(IndexError) as caught:
        translator.translate_file(source, output, **once)
    assert caught.value.__notes__ == [f"the output so far is in {output}.partial"]
    assert (output.read_text(), (tmp_path / "out.partial").read_text()) == ("old", "first\n")


def test_a_model_comes_from_memory_and_back_after_unloading():
    files = {file.name: file.read_bytes() for file in MODEL.iterdir()}
    with (MODEL / "model.bin").open("rb") as weights:
        translator = ctranslate2.Translator("label", files=files | {"model.bin": weights})
    [handle] = translator.translate_batch(SOURCES[:1], asynchronous=True)
    handle.result()
    translator.unload_model()
    with pytest.raises(RuntimeError, match="unloaded"):
        translator.translate_batch(SOURCES)
    translator.load_model()
    assert best_of([handle.result(), *translator.translate_batch(SOURCES[1:])]) == TRANSLATIONS


def test_a_model_stays_loaded_if_it_is_on_the_cpu_already_or_in_use():
    translator = ctranslate2.Translator(MODEL, intra_threads=1)
    translator.unload_model(to_cpu=True)
    assert translator.model_is_loaded
    handles = translator.translate_batch(SOURCES * 100, asynchronous=True, min_decoding_length=40)
    translator.unload_model()
    assert translator.model_is_loaded or all(handle.done() for handle in handles)
    assert all(handle.result() for handle in handles) and translator.num_active_batches == 0
    translator.unload_model()
    assert not translator.model_is_loaded


def test_errors_wait_until_a_result_is_asked_for(translator, generator):
    lengths = {"min_length": 9, "max_length": 8}
    decoding_lengths = {"min_decoding_length": 9, "max_decoding_length": 8}
    handles = translator.translate_batch(SOURCES, asynchronous=True, **decoding_lengths)
    handles += generator.generate_batch([["SKA"]], asynchronous=True, callback=print, **lengths)
    assert len(handles) == len(SOURCES) + 1
    for handle in handles * 2:
        with pytest.raises(ValueError, match="is greater than"):
            handle.result()
        assert handle.done()
    for steps in (
        translator.generate_tokens(SOURCES[0], **decoding_lengths),
        generator.generate_tokens(["SKA"], **lengths),
    ):
        with pytest.raises(ValueError, match="is greater than"):
            next(steps)


@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("translate_file", ["source_tokenize_fn"]),
        ("translate_file", ["target_detokenize_fn"]),
        ("translate_file", ["source_tokenize_fn", "target_detokenize_fn"]),
        ("score_file", ["target_tokenize_fn"]),
        ("score_file", ["source_tokenize_fn", "target_detokenize_fn"]),
    ],
)
def test_a_tokenizer_needs_its_partners(translator, tmp_path, method, given):
    source, output = tmp_path / "in", tmp_path / "out"
    source.write_bytes(text_of(EXPECTED["sources"]))
    functions = {name: " ".join if "detokenize" in name else str.split for name in given}
    with pytest.raises(ValueError, match="go together"):
        getattr(translator, method)(source, target_path=source, output_path=output, **functions)
    assert not output.exists()


def test_the_file_that_ends_first_is_named(translator, tmp_path):
    (tmp_path / "long").write_text("a\nb\n")
    (tmp_path / "short").write_text("a\n")
    with pytest.raises(RuntimeError, match="short has less examples"):
        translator.score_file(tmp_path / "long", tmp_path / "short", tmp_path / "out")


@pytest.mark.parametrize("beam_size", [1, 3])
def test_each_hypothesis_has_the_logits_that_give_its_score(translator, beam_size):
    options = {"repetition_penalty": 1.5, "no_repeat_ngram_size": 2, "min_decoding_length": 4}
    options |= {"beam_size": beam_size, "num_hypotheses": beam_size, "length_penalty": 0}
    options |= {"return_scores": True, "return_end_token": True}
    vocabulary = json.loads((MODEL / "target_vocabulary.json").read_text())
    for result in translator.translate_batch(SOURCES, return_logits_vocab=True, **options):
        for tokens, score, steps in zip(result.hypotheses, result.scores, result.logits, strict=True):
            logits = np.array(steps, np.float64)
            chosen = logits[range(len(tokens)), list(map(vocabulary.index, tokens))]
            assert sum(chosen - np.logaddexp.reduce(logits, axis=1)) == pytest.approx(score, abs=1e-3)
    assert translator.translate_batch(SOURCES, **options)[0].logits == []


def test_a_callback_gets_its_steps_logits(generator):
    seen = []

    def note(step):
        seen.append(np.array(step.logits))
        return step.step == 2

    [result] = generator.generate_batch(
        [["SKA", "AT"]], max_length=6, end_token=[], return_logits_vocab=True, callback=note
    )
    expected = np.array(generator.forward_batch([result.sequences_ids[0][:-1]]))[0]
    assert len(seen) == 3
    assert np.allclose(np.concatenate(seen), expected, atol=1e-4)
    assert np.allclose(result.logits[0], expected, atol=1e-4)


def test_info_describes_a_model_on_standard_error(capfd):
    assert ctranslate2.get_log_level() == logging.WARNING
    ctranslate2.set_log_level(logging.INFO)
    try:
        ctranslate2.Translator(MODEL)
    finally:
        ctranslate2.set_log_level(logging.WARNING)
    assert f"[info] Loaded model {MODEL} on device cpu" in capfd.readouterr().err
    ctranslate2.Translator(MODEL)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_callback_sees_each_step_and_ends_only_its_own_hypothesis(translator, asynchronous):
    options = {"beam_size": 1, "return_end_token": True, "min_decoding_length": 4}
    whole = best_of(translator.translate_batch(SOURCES[:2], **options))
    seen = [[], []]

    def note(step):
        seen[step.batch_id].append(step.token)
        return step.batch_id == 0 and step.step == 1

    results = translator.translate_batch(SOURCES[:2], callback=note, asynchronous=asynchronous, **options)
    assert (
        best_of(each.result() if asynchronous else each for each in results)
        == seen
        == [whole[0][:2], whole[1]]
    )
    steps = list(translator.generate_tokens(SOURCES[1], min_decoding_length=4))
    assert [(step.token, step.is_last) for step in steps] == [
        (t, i + 1 == len(whole[1])) for i, t in enumerate(whole[1])
    ]


def test_a_seed_repeats_samples(translator):
    def sample(seed):
        ctranslate2.set_random_seed(seed)
        options = {"sampling_topk": 0, "sampling_temperature": 3, "num_hypotheses": 6, "return_scores": True}
        return translator.translate_batch(SOURCES[:1], beam_size=1, **options)[0]

    assert sample(1) == sample(1) != sample(2)
    scores = sample(1).scores
    assert scores == sorted(scores, reverse=True) and len(set(scores)) > 3


def test_a_generators_steps_scores_and_logits_agree(generator):
    prompt = ["SKA", "AT"]
    [result] = generator.generate_batch([prompt], max_length=5, end_token=[], return_scores=True)
    [tokens], [ids] = result.sequences, result.sequences_ids
    assert tokens[:2] == prompt and len(tokens) == 6
    [scored] = generator.score_batch([tokens])
    assert result.scores[0] == pytest.approx(sum(scored.log_probs[1:]) / 5, abs=1e-4)
    view = ctranslate2.StorageView.from_array
    logits = generator.forward_batch(
        view(np.array([ids], np.int32)), view(np.array([5], np.int32)), return_log_probs=True
    )
    assert np.array(logits)[0, range(5), ids[1:]] == pytest.approx(scored.log_probs, abs=1e-4)

    async def stream():
        steps = generator.async_generate_tokens(
            prompt[1:], static_prompt=prompt[:1], max_length=4, end_token=[]
        )
        return [step.token async for step in steps]

    assert asyncio.run(stream()) == tokens[2:]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"beam_size": 0}, "beam is 0"),
        ({"num_hypotheses": 3}, "3 hypotheses"),
        ({"min_decoding_length": 9, "max_decoding_length": 8}, "9, is greater than the maximum, 8"),
        ({"end_token": "nowhere"}, "end_token has 'nowhere'"),
        ({"end_token": [1, 2, 3, 4, 5]}, "at most 4 end tokens"),
        ({"suppress_sequences": [["nowhere"]]}, "suppress_sequences has"),
        ({"sampling_topk": 5}, "set beam_size to 1"),
        ({"callback": print}, "a callback needs"),
        ({"batch_type": "words"}, "'words'"),
        ({"target_prefix": [[]]}, "8 sources, but 1 prefixes"),
    ],
)
def test_a_bad_option_is_a_value_error(translator, options, words):
    with pytest.raises(ValueError, match=words):
        translator.translate_batch(SOURCES, **options)


def test_what_cannot_be_loaded_is_named(tmp_path):
    assert ctranslate2.contains_model(MODEL) and not ctranslate2.contains_model(tmp_path)
    with pytest.raises(RuntimeError, match=r"cannot open file model\.bin"):
        ctranslate2.Translator(tmp_path)
    with pytest.raises(RuntimeError, match="needs the class Translator"):
        ctranslate2.Generator(MODEL)
    for options in ({"compute_type": "float16"}, {"tensor_parallel": True}, {"device_index": [0, 1]}):
        with pytest.raises(ValueError, match=r"'float16'|tensor_parallel|device_index"):
            ctranslate2.Translator(MODEL, **options)
    for options in ({"compute_type": ["int8"]}, {"files": {"model.bin": "text"}}, {"intra_threads": -1}):
        with pytest.raises(TypeError, match=next(iter(options))):
            ctranslate2.Translator(MODEL, **options)
    for name in ctranslate2.get_supported_compute_types("cpu"):
        assert ctranslate2.Translator(MODEL, compute_type=name).compute_type.startswith(name)


def test_a_view_shares_its_arrays_memory():
    array = np.zeros((2, 3), np.float32)
    view = ctranslate2.StorageView.from_array(array)
    array[1, 2] = 7
    assert (view.shape, view.dtype) == ([2, 3], ctranslate2.DataType.float32)
    assert np.array(view.to(ctranslate2.DataType.float16))[1, 2] == 7
    for bad in (array.T, array.astype(np.float64), [1]):
        with pytest.raises(ValueError, match=r"contiguous|float64|interface"):
            ctranslate2.StorageView.from_array(bad)


def test_a_view_is_rounded_to_bfloat16_and_printed_as_the_peers():
    values = np.array([[1 + 2**-8, 1 + 3 * 2**-8, 3.3, 0], [0, -1e7, np.inf, np.nan]], np.float32)
    view = ctranslate2.StorageView.from_array(values).to(ctranslate2.DataType.bfloat16)
    assert str(view) == " 1 1.01562 3.29688 ... -1.0027e+07 inf nan\n[cpu:0 bfloat16 storage viewed as 2x4]"
    assert np.array(view.to(ctranslate2.DataType.float32))[0].tolist() == [1, 1 + 2**-6, 3.296875, 0]
    with pytest.raises(RuntimeError, match="array interface"):
        np.array(view)


def test_it_stands_in_for_the_peer(run_python):
    script = """if True:
        import tolka.ctranslate2
        tolka.ctranslate2.stand_in()
        tolka.ctranslate2.stand_in()
        from ctranslate2 import Translator
        from ctranslate2.models import Whisper
        from ctranslate2.extensions import translator_translate_iterable
        from ctranslate2.logging import set_log_level
        print(Translator is tolka.ctranslate2.Translator, Whisper is tolka.ctranslate2.models.Whisper)"""
    assert run_python(script) == "True True\n"
