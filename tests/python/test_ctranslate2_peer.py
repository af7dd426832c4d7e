"""tolka.ctranslate2 and `tolka ct2-translator` against CTranslate2, and under the packages that use it.

The peer gets one input at a time, since its vocabulary maps and prompts depend on the batch.
"""

import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.models import edit_json
from support.peer_files import SAMPLES
from support.program import lines_of, text_of
from support.sound import read_wav

pytestmark = pytest.mark.peer
ours = pytest.importorskip("tolka.ctranslate2")
theirs = pytest.importorskip("ctranslate2")
transformers = pytest.importorskip("transformers")


def convert(name, folder, **options):
    try:
        return theirs.converters.TransformersConverter(str(name), **options).convert(str(folder / "model"))
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


def both(kind, folder):
    classes = [getattr(module.models if kind == "Whisper" else module, kind) for module in (ours, theirs)]
    return [each(str(folder), compute_type="float32", intra_threads=1) for each in classes]


@pytest.fixture(scope="module")
def pairs(shared):
    tokenizer = transformers.AutoTokenizer.from_pretrained(shared / "models/multi30k-en-de")
    sides = (lines_of((shared / f"data/multi30k/val.{side}").read_bytes())[:300] for side in ("en", "de"))
    sources, targets = ([tokenizer.tokenize(line) for line in side] for side in sides)
    return [([*source, "</s>"], target) for source, target in zip(sources, targets, strict=True)]


@pytest.fixture(scope="module")
def translator_folder(shared, pairs, tmp_path_factory):
    folder = Path(convert(shared / "models/multi30k-en-de", tmp_path_factory.mktemp("translator")))
    lines = [f"{source[1]}\t{' '.join(target)}" for source, target in pairs]
    by_source = dict(line.split("\t") for line in lines) | {
        "": " ".join(t for _, ts in pairs[:30] for t in ts)
    }
    (folder / "vmap.txt").write_bytes(text_of("\t".join(entry) for entry in by_source.items()))
    return folder


@pytest.fixture(scope="module")
def generators(tmp_path_factory):
    return both("Generator", convert("distilbert/distilgpt2", tmp_path_factory.mktemp("generator")))


@pytest.fixture(scope="module")
def whisper_folder(tmp_path_factory):
    return convert("openai/whisper-tiny", tmp_path_factory.mktemp("whisper"), copy_files=["tokenizer.json"])


@pytest.fixture(scope="module")
def features(shared):
    samples = read_wav(shared / "data/speech/jfk.wav")
    extractor = transformers.WhisperFeatureExtractor()
    return np.ascontiguousarray(extractor(samples, sampling_rate=16000, return_tensors="np").input_features)


def some_of(chance, share=0.3, **choices):
    return {name: chance.choice(values) for name, values in choices.items() if chance.random() < share}


def search_options(chance):
    beam = chance.choice([1, 1, 2, 3, 4, 6])
    options = {"beam_size": beam, "return_scores": True} | some_of(
        chance,
        length_penalty=[0, 0, 0.6, 2],
        repetition_penalty=[0.9, 1.3, 2],
        no_repeat_ngram_size=[1, 2, 3],
    )
    if beam > 1:
        options |= some_of(chance, patience=[0.5, 1.5, 2])
        options |= some_of(chance, num_hypotheses=range(1, int(beam * options.get("patience", 1) + 0.5) + 1))
    return options


def text_options(chance, words, stop):
    options = search_options(chance) | some_of(
        chance,
        0.2,
        disable_unk=[True],
        suppress_sequences=[[words[:1]], [words[1:3], words[3:4]]],
        end_token=[stop, [stop, words[2]]],
        return_end_token=[True],
    )
    if chance.random() < 0.15:
        options |= {"return_alternatives": True, "num_hypotheses": chance.randint(1, 4)}
        options |= some_of(chance, min_alternative_expansion_prob=[0.001])
    return options


def translator_case(chance, pairs):
    sources, targets = zip(*chance.sample(pairs, 4), strict=True)
    options = text_options(chance, targets[0], ".") | some_of(
        chance,
        0.2,
        coverage_penalty=[0.05, 0.4],
        max_input_length=[5, 9],
        min_decoding_length=[0, 7],
        use_vmap=[True],
        return_attention=[True],
        replace_unknowns=[True],
    )
    options["max_decoding_length"] = chance.choice([8, 14, 50, 50])
    if "coverage_penalty" in options and options["beam_size"] == 1:  # Without this, the peer crashes.
        options["return_attention"] = True
    prefixes = [None] * 4
    if chance.random() < 0.4:
        longest = 1 if "return_alternatives" in options else 5  # See the test of longer ones.
        prefixes = [target[: chance.randint(0, longest)] for target in targets]
        if "return_alternatives" not in options:
            options |= some_of(chance, prefix_bias_beta=[0.1, 0.6])
    # With a vocabulary map, the peer mistakes the ids of tokens that an option names, and may crash.
    if any(prefixes) or options.keys() & {
        "suppress_sequences",
        "end_token",
        "disable_unk",
        "return_alternatives",
    }:
        options.pop("use_vmap", None)
    return [(list(source), prefix) for source, prefix in zip(sources, prefixes, strict=True)], options


def generator_case(chance):
    words = ["Ġthe", "Ġfirst", "Ġtime", "Ġa", "ĠI", "Ġwas", "Ġin", "Ġcity", "<|endoftext|>"]
    prompts = [chance.choices(words, k=chance.randint(1, 5)) for _ in range(2)]
    options = text_options(chance, words, ".") | {"max_length": chance.randint(6, 10)}
    options |= some_of(chance, min_length=[5], static_prompt=[words[:3]], include_prompt_in_result=[False])
    if (
        "return_alternatives" in options
    ):  # Only there does the peer count what is fed ahead toward the lengths.
        options |= {"static_prompt": None, "include_prompt_in_result": True}
    return [(prompt,) for prompt in prompts], options


def whisper_case(chance):
    task = [
        "<|startoftranscript|>",
        *chance.choice([["<|en|>", "<|transcribe|>"], ["<|de|>", "<|translate|>"]]),
    ]
    prompt = chance.choice([[], ["<|startofprev|>", "ĠHello", "."]]) + task
    prompt += chance.choice(
        [[], [], ["<|notimestamps|>"], ["<|notimestamps|>", "ĠAnd"], ["<|0.00|>", "ĠAnd"]]
    )
    options = search_options(chance) | {"max_length": chance.choice([30, 80]), "return_no_speech_prob": True}
    return prompt, options | some_of(
        chance, suppress_blank=[False], suppress_tokens=[[], [-1, 370]], max_initial_timestamp_index=[0, 5]
    )


def difference(mine, peer):
    """Why two results differ, or None."""
    tokens = "hypotheses" if hasattr(peer, "hypotheses") else "sequences"
    if getattr(mine, tokens) != getattr(peer, tokens):
        return "tokens"
    if mine.scores != pytest.approx(peer.scores, abs=1e-3):
        return "scores"
    for first, second in zip(getattr(mine, "attention", []), getattr(peer, "attention", []), strict=True):
        if np.shape(first) != np.shape(second) or not np.allclose(first, second, atol=1e-3):
            return "attention"
    if getattr(mine, "no_speech_prob", 0) != pytest.approx(getattr(peer, "no_speech_prob", 0), abs=1e-3):
        return "no_speech_prob"
    return None


def is_the_peers_mixed_attention(mine, peer, options):
    """In the first step of a beam search, the peer gives all of a batch the first input's attention.

    It completes alternatives as a batch, so all but the first get another coverage penalty.
    """
    return (
        options.keys() >= {"return_alternatives", "coverage_penalty"}
        and options["beam_size"] > 1
        and mine.scores[0] == pytest.approx(peer.scores[0], abs=1e-3)
    )


def assert_agreement(cases):
    different = [(why, *case) for case in cases if (why := difference(*case[:2]))]
    for why, mine, peer, options, given in different:
        print(f"{why} of {given} under {options}\n  {str(mine)[:600]}\n  {str(peer)[:600]}")
    print(f"{len(different)} of {len(cases)} results differ")
    assert all(is_the_peers_mixed_attention(*case[1:4]) for case in different)
    assert len(different) <= len(cases) / 100


def test_200_searches_of_a_translator(translator_folder, pairs):
    mine, peer = both("Translator", translator_folder)
    cases = []
    for seed in range(200):
        inputs, options = translator_case(random.Random(seed), pairs)
        results = mine.translate_batch(*map(list, zip(*inputs, strict=True)), **options)
        for (source, prefix), result in zip(inputs, results, strict=True):
            cases.append((result, peer.translate_batch([source], [prefix], **options)[0], options, prefix))
    assert_agreement(cases)


def test_alternatives_after_a_longer_prefix_have_the_peers_scorers_probabilities(translator_folder, pairs):
    """The peer's own alternatives do not, with a model that starts from a zero embedding."""
    mine, peer = both("Translator", translator_folder)
    source, target = pairs[3]
    options = {
        "return_alternatives": True,
        "num_hypotheses": 3,
        "max_decoding_length": 5,
        "return_scores": True,
    }
    [result] = mine.translate_batch([source], [target[:4]], **options)
    expected = [scored.log_probs[4] for scored in peer.score_batch([source] * 3, result.hypotheses)]
    assert result.scores == pytest.approx(expected, abs=1e-3)


def test_70_searches_of_a_generator(generators):
    mine, peer = generators
    cases = []
    for seed in range(70):
        inputs, options = generator_case(random.Random(seed))
        results = mine.generate_batch([prompt for (prompt,) in inputs], **options)
        for (prompt,), result in zip(inputs, results, strict=True):
            cases.append((result, peer.generate_batch([prompt], **options)[0], options, prompt))
    assert_agreement(cases)


def test_30_searches_of_whisper(whisper_folder, features):
    mine, peer = both("Whisper", whisper_folder)
    sounds = [
        model.encode(module.StorageView.from_array(features))
        for model, module in ((mine, ours), (peer, theirs))
    ]
    assert np.allclose(*sounds, atol=1e-2)
    cases = []
    for seed in range(30):
        prompt, options = whisper_case(random.Random(seed))
        results = [
            model.generate(sound, [prompt], **options)[0]
            for model, sound in zip((mine, peer), sounds, strict=True)
        ]
        cases.append((*results, options, prompt))
    assert_agreement(cases)


def test_whispers_languages_and_alignments(whisper_folder, features):
    found = []
    for model, module in zip(both("Whisper", whisper_folder), (ours, theirs), strict=True):
        sound = module.StorageView.from_array(features)
        [aligned] = model.align(sound, [50258, 50259, 50359], [[400, 370, 452, 7177, 6280]], 300)
        facts = (model.is_multilingual, model.n_mels, model.num_languages, aligned.alignments)
        found.append((facts, dict(model.detect_language(sound)[0]), aligned.text_token_probs))
    assert found[0][0] == found[1][0]
    for mine, peer in zip(found[0][1:], found[1][1:], strict=True):
        assert mine == pytest.approx(peer, abs=1e-3)


@pytest.mark.parametrize("frames", [1, 2, 3, 160, 384, 1101, 2999])
def test_whisper_with_fewer_frames(whisper_folder, features, frames):
    batch = np.ascontiguousarray(np.concatenate([features[:, :, :frames], features[:, :, 1 : frames + 1]]))
    prompts = [[50258, 50259, 50359, 50363]] * 2
    mine, peer = both("Whisper", whisper_folder)
    sounds = [module.StorageView.from_array(batch) for module in (ours, theirs)]
    encoded = mine.encode(sounds[0])
    np.testing.assert_allclose(encoded, peer.encode(sounds[1]), atol=1e-2)
    found = [
        [result.sequences_ids for result in model.generate(sound, prompts, beam_size=1, max_length=24)]
        for model, sound in ((mine, sounds[0]), (mine, encoded), (peer, sounds[1]))
    ]
    assert found[0] == found[1] == found[2]
    if frames > 100:
        start, texts = [50258, 50259, 50359], [[400, 370, 452]] * 2
        paths = [
            [result.alignments for result in model.align(sound, start, texts, frames)]
            for model, sound in zip((mine, peer), sounds, strict=True)
        ]
        assert paths[0] == paths[1]


def fields_of(step):
    return step.step, step.batch_id, step.token_id, step.token, step.is_last, round(step.log_prob or 0, 2)


def test_steps_and_callbacks(translator_folder, pairs, generators):
    source, target = pairs[0]
    found = []
    for translator, generator in zip(both("Translator", translator_folder), generators, strict=True):
        streams = [
            translator.generate_tokens(source, return_log_prob=True),
            translator.generate_tokens(source, target[:2], max_decoding_length=5),
            generator.generate_tokens(["The", "Ġcat"], max_length=4, return_log_prob=True),
            generator.generate_tokens(
                ["The", "Ġcat"], static_prompt=["A"], callback=lambda step: step.step == 2
            ),
        ]
        options = {"beam_size": 1, "return_scores": True, "callback": lambda step: step.step == 3}
        stopped = translator.translate_batch([source], **options)[0]
        found.append(([list(map(fields_of, stream)) for stream in streams], stopped))
    assert found[0][0] == found[1][0]
    assert difference(found[0][1], found[1][1]) is None


def test_scores_and_logits(translator_folder, pairs, generators):
    cases = [*pairs[:5], ([], ["▁Ein"]), (["</s>"], []), (["?!?", "</s>"], ["?!?"])]
    translators = both("Translator", translator_folder)
    texts = [["The", "Ġcat", "Ġsat", "."], ["A"], ["A", "Ġb"]]
    for options in ({}, {"max_input_length": 3}):
        results = [[each.score_batch([s], [t], **options)[0] for each in translators] for s, t in cases]
        results += zip(*(each.score_batch(texts, **options) for each in generators), strict=True)
        for mine, peer in results:
            assert mine.tokens == peer.tokens
            assert mine.log_probs == pytest.approx(peer.log_probs, abs=1e-3)
    for as_log in (False, True):
        mine, peer = (
            np.array(each.forward_batch([[1, 2, 3]], return_log_probs=as_log)) for each in generators
        )
        assert mine.shape == peer.shape and np.allclose(mine, peer, atol=1e-3)


def assert_same_logits(results):
    mine, peer = ([np.array(steps) for steps in result.logits] for result in results)
    assert [each.shape for each in mine] == [each.shape for each in peer] != []
    assert all(np.allclose(first, second, atol=2e-3) for first, second in zip(mine, peer, strict=True))


@pytest.mark.parametrize(
    "options",
    [{}, {"repetition_penalty": 1.3, "no_repeat_ngram_size": 1}, {"disable_unk": True, "end_token": "."}],
    ids=str,
)
def test_the_logits_of_a_greedy_search(translator_folder, pairs, generators, options):
    """After a beam search, the peer gives one empty array."""
    options = options | {"beam_size": 1, "return_logits_vocab": True}
    source, target = pairs[0]
    for more in ({}, {"target_prefix": [target[:3]], "min_decoding_length": 5, "max_decoding_length": 7}):
        assert_same_logits(
            each.translate_batch([source], **options, **more)[0]
            for each in both("Translator", translator_folder)
        )
    for more in ({}, {"include_prompt_in_result": False, "static_prompt": ["A"]}):
        assert_same_logits(
            each.generate_batch([["The", "Ġcat", "Ġsat"]], max_length=6, **options, **more)[0]
            for each in generators
        )


@pytest.mark.parametrize("rest", [[], ["<|notimestamps|>", "ĠAnd"]], ids=str)
def test_whispers_logits(whisper_folder, features, rest):
    prompt = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", *rest]
    options = {"beam_size": 1, "max_length": 16, "return_logits_vocab": True}
    assert_same_logits(
        model.generate(module.StorageView.from_array(features), [prompt], **options)[0]
        for model, module in zip(both("Whisper", whisper_folder), (ours, theirs), strict=True)
    )


def outcome_of(action):
    """The value, or the built-in type of the error."""
    try:
        return action()
    except (TypeError, ValueError, RuntimeError) as error:
        return next(kind for kind in (TypeError, ValueError, RuntimeError) if isinstance(error, kind))


@pytest.mark.parametrize(
    "options",
    [
        *({name: value} for name in ("beam_size", "max_decoding_length") for value in (0, -1, 1.5, "2")),
        *({"batch_type": "words"}, {"max_batch_size": -1}, {"num_hypotheses": 5}, {"patience": 0}),
        *({"end_token": "nowhere"}, {"end_token": [99999]}, {"prefix_bias_beta": 1}),
    ],
    ids=str,
)
def test_a_bad_option_raises_the_same_type_at_the_same_time(options):
    def outcomes(translator):
        handles = outcome_of(lambda: translator.translate_batch([["a"]], asynchronous=True, **options))
        later = outcome_of(handles[0].result) if isinstance(handles, list) else None
        return outcome_of(lambda: translator.translate_batch([["a"]], **options)), later

    mine, peer = map(outcomes, both("Translator", SAMPLES / "ct2"))
    assert mine == peer


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int32"])
def test_views_are_converted_and_printed_alike(dtype):
    def text_of_view(module, array, name):
        return outcome_of(
            lambda: str(module.StorageView.from_array(array).to(getattr(module.DataType, name)))
        )

    for shape in ((), (6,), (7,), (2, 3, 2)):
        array = np.random.default_rng(1).normal(0, 30, shape).astype(dtype)
        for name in ours.DataType.__members__:
            assert text_of_view(ours, array, name) == text_of_view(theirs, array, name)


def test_the_extensions(translator_folder, pairs):
    sources = [source for source, _ in pairs[:20]]
    found = []
    for module, translator in zip((ours, theirs), both("Translator", translator_folder), strict=True):
        results = module.extensions.translator_translate_iterable(translator, sources[:2])
        sizes = ((sources, 3, "examples"), (pairs[:20], 40, "tokens"), (sources, 1, "tokens"))
        batches = [list(module.extensions._batch_iterator(*each)) for each in sizes]
        names = [name for name in dir(module.extensions) if name.startswith(("translator_", "generator_"))]
        found.append(([result.hypotheses for result in results], batches, names))
    assert found[0] == found[1]


def test_special_tokens_that_the_model_adds_or_leaves_to_its_caller(translator_folder, pairs, tmp_path):
    folder = shutil.copytree(translator_folder, tmp_path / "model")
    edit_json(
        folder / "config.json",
        add_source_bos=True,
        add_source_eos=True,
        decoder_start_token=None,
        bos_token="▁A",
    )
    sources, prefixes = [pairs[0][0][:-1], pairs[1][0][:-1], []], [["</s>", "▁Ein"]] * 3
    options = {"return_attention": True, "return_scores": True, "max_input_length": 9}
    for source, prefix in zip(sources, prefixes, strict=True):
        results = [
            each.translate_batch([source], [prefix], **options)[0] for each in both("Translator", folder)
        ]
        assert difference(*results) is None, results


def test_an_encoders_states_types_and_pooler(tmp_path):
    ids, types = [[101, 2054, 102, 2003, 2009, 102], [101, 7592, 102]], [[0, 0, 0, 1, 1, 1], [0, 1, 1]]
    encoders = both("Encoder", convert("sentence-transformers/all-MiniLM-L6-v2", tmp_path))
    for options in ({}, {"token_type_ids": types}):
        mine, peer = (each.forward_batch(ids, **options) for each in encoders)
        states = [np.array(each.last_hidden_state) for each in (mine, peer)]
        assert np.allclose(states[0][0], states[1][0], atol=1e-3)
        assert np.allclose(states[0][1, :3], states[1][1, :3], atol=1e-3)
        assert np.allclose(mine.pooler_output, peer.pooler_output, atol=1e-3)


def parts_of(path):
    """Each line's fields, with numbers rounded."""

    def rounded(field):
        try:
            return pytest.approx([float(word) for word in field.split()], abs=1e-3)
        except ValueError:
            return field

    return [[rounded(field) for field in line.split(" ||| ")] for line in lines_of(path.read_bytes())]


def assert_same_lines(mine, peer):
    numbers = [[getattr(field, "expected", field) for field in line] for line in parts_of(mine)]
    assert numbers == parts_of(peer)


def test_files_and_the_program(program, translator_folder, pairs, tmp_path):
    source, target, mine, peer = (tmp_path / name for name in ("source", "target", "mine", "peer"))
    for file, side in zip((source, target), zip(*pairs[:40], strict=True), strict=True):
        file.write_bytes(text_of(map(" ".join, side)))
    translators = both("Translator", translator_folder)
    start = ["ct2-translator", "--model", translator_folder, "--src", source, "--out", mine]

    options = {"num_hypotheses": 2, "beam_size": 3, "with_scores": True}
    stats = [
        each.translate_file(str(source), str(file), **options)
        for each, file in zip(translators, (mine, peer), strict=True)
    ]
    assert len({(each.num_tokens, each.num_examples) for each in stats}) == 1
    assert_same_lines(mine, peer)
    assert program.run(*start, "--n_best", 2, "--beam_size=3", "--with_score").lines == []
    assert_same_lines(mine, peer)

    for each, file in zip(translators, (mine, peer), strict=True):
        each.score_file(str(source), str(target), str(file), with_tokens_score=True)
    assert_same_lines(mine, peer)
    assert program.run(*start, "--task", "score", "--tgt", target, "--with_tokens_score").lines == []
    assert_same_lines(mine, peer)


STAND_IN = "import tolka.ctranslate2; tolka.ctranslate2.stand_in()\n"


@pytest.mark.parametrize("pipeline", ["model", "BatchedInferencePipeline(model)"])
def test_faster_whisper_runs_unmodified(run_python, shared, whisper_folder, pipeline):
    pytest.importorskip("faster_whisper")
    script = f"""if True:
        import json, sys
        from faster_whisper import BatchedInferencePipeline, WhisperModel
        model = WhisperModel(sys.argv[1], device="cpu", compute_type="float32")
        segments = list({pipeline}.transcribe(sys.argv[2], word_timestamps=True)[0])
        words = [[word.word, word.start, word.end] for segment in segments for word in segment.words]
        print(json.dumps([type(model.model).__module__, [segment.text for segment in segments], words]))"""
    mine, peer = (
        json.loads(run_python(start + script, whisper_folder, shared / "data/speech/jfk.wav"))
        for start in (STAND_IN, "")
    )
    assert mine[0].startswith("tolka") and peer[0].startswith("ctranslate2")
    assert mine[1] == peer[1] and "ask not what your country" in "".join(mine[1])
    errors = [
        abs(a - b)
        for first, second in zip(mine[2], peer[2], strict=True)
        for a, b in zip(first[1:], second[1:], strict=True)
    ]
    print(f"the times of {len(mine[2])} words differ by at most {max(errors):.3f} s")
    assert max(errors) <= 0.04


def test_argos_translate_runs_unmodified(run_python, shared, translator_folder, tmp_path):
    spacy = pytest.importorskip("spacy")
    package = tmp_path / "packed/en_de"
    shutil.copytree(translator_folder, package / "model")
    edit_json(package / "model/config.json", add_source_eos=True)
    shutil.copy(shared / "models/multi30k-en-de/source.spm", package / "sentencepiece.model")
    edit_json(package / "metadata.json", from_code="en", to_code="de", from_name="English", to_name="German")
    # Sentences are split by rule, which spares a download.
    splitter = tmp_path / "cache/argos-translate/spacy"
    (splitter / "senter/model").mkdir(parents=True)
    spacy.blank("xx").to_disk(splitter)
    archive = shutil.make_archive(tmp_path / "en_de", "zip", package.parent)
    script = """if True:
        import sys
        from argostranslate import package, translate
        package.install_from_path(sys.argv[1])
        print(translate.Translator.__module__)
        print(translate.translate("A man is playing the guitar. Two dogs run on the beach.", "en", "de"))"""
    environment = os.environ | {"ARGOS_CHUNK_TYPE": "SPACY", "ARGOS_COMPUTE_TYPE": "float32"}
    environment |= {f"XDG_{name.upper()}_HOME": str(tmp_path / name) for name in ("cache", "config", "data")}
    mine, peer = (
        run_python(start + script, archive, env=environment).splitlines() for start in (STAND_IN, "")
    )
    assert mine[0].startswith("tolka") and peer[0].startswith("ctranslate2")
    assert mine[1] == peer[1] and "Gitarre" in mine[1] and "Hunde" in mine[1]
