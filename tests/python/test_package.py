"""The package's own classes, against the command and against models whose outputs are known."""

import json
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import families
from support.models import RECITAL, write_random_t5, write_reciter
from support.program import PATIENCE, text_of
from support.sound import wav_of

package = pytest.importorskip("tolka", reason="the build has no Python package; see TOLKA_PYTHON")


@pytest.fixture(scope="module")
def translator(copier):
    return package.Translator(copier, device="cpu", threads=2)


def test_text_goes_in_and_comes_out(copier, device):
    translator = package.Translator(copier, device=device)
    assert translator.translate(["Hello", "", "日本語 😀"]) == ["Hello", "", "日本語 😀"]
    assert translator.translate("Hello") == "Hello"
    assert translator.translate(line for line in "ab") == ["a", "b"]
    assert translator.translate([]) == []


def test_a_translation_is_a_string_that_knows_its_story(translator):
    cut = translator.translate("abcdef", max_length=3, alignments=True, n_best=2)
    assert (cut.text, cut.token_count, cut.reached_limit, len(cut.others)) == ("ab", 3, True, 1)
    assert [np.argmax(token.alignment) for token in cut.tokens] == [0, 1, 2]
    assert cut.source_pieces == [*"▁abcdef", "</s>"]
    assert json.dumps(cut) == '"ab"'
    assert pickle.loads(pickle.dumps(cut)).tokens == cut.tokens


@pytest.mark.parametrize(
    "options",
    [
        {"beam": 2, "length_penalty": -1, "min_length": 3},
        {"beam": 1, "repetition_penalty": 3, "suppress": "a"},
        {"no_repeat_ngram": 1, "coverage_penalty": 0.5, "prefix": "xy"},
        {"temperature": 2, "top_k": 9, "top_p": 0.9, "seed": 5},
    ],
)
def test_the_options_are_the_commands_flags(program, tmp_path, options):
    model, lines = write_random_t5(tmp_path), ["Good morning.", "Thanks", "Thanks"]
    flags = [part for name, value in options.items() for part in ("--" + name.replace("_", "-"), value)]
    expected = program.translate(model, lines, "--max-length", 12, *flags).lines
    translator = package.Translator(model, device="cpu")
    assert translator.translate(lines, max_length=12, **options) == expected
    assert translator.translate(lines, max_length=12) != expected


def test_prefixes_glossaries_and_scores(translator, tmp_path):
    assert translator.translate(["abc", "abc"], prefix=["x", ""]) == ["xbc", "abc"]
    (tmp_path / "terms").write_text("cat\tdog\n")
    for glossary in ({"cat": "dog"}, tmp_path / "terms", package.Glossary({"cat": "dog"})):
        assert "dog" in translator.translate("A cat.", glossary=glossary)
    right, wrong = translator.score(["abc", "abc"], ["abc", "abd"])
    assert wrong.log_probability < -10 < -1e-3 < right.log_probability
    assert (right.token_count, len(right.token_scores)) == (4, 5)


@pytest.mark.parametrize(
    ("texts", "options", "error", "words"),
    [
        (["a"], {"beam": 33}, package.OptionError, "the beam is 33"),
        (["a"], {"beam": "4"}, TypeError, "beam is '4'"),
        (["a"], {"beam_size": 4}, TypeError, "no option 'beam_size'"),
        (["a"], {"prefix": ["x", "y"]}, ValueError, "1 texts, but 2 prefixes"),
        ([["a"]], {}, TypeError, "of type list"),
        (["a\udc80"], {}, package.Error, "not valid Unicode"),
    ],
)
def test_what_is_wrong_is_named(translator, texts, options, error, words):
    with pytest.raises(error, match=words):
        translator.translate(texts, **options)


def test_a_model_that_cannot_be_loaded_is_named(copier, tmp_path):
    with pytest.raises(package.Error, match="absent"):
        package.Translator(tmp_path / "absent")
    with pytest.raises(package.OptionError, match="a Translator"):
        package.Generator(copier)
    with pytest.raises(package.OptionError, match="'fp16'"):
        package.Translator(copier, precision="fp16")


def test_threads_share_a_model_and_run_beside_it(translator):
    batches = [[f"{worker}:{i}" for i in range(40)] for worker in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(translator.translate, batches)) == batches

    # With so long a turn, this thread runs during the call only if the call gives up the lock.
    results, interval = [], sys.getswitchinterval()
    worker = threading.Thread(target=lambda: results.append(translator.translate(["a" * 30] * 300)))
    sys.setswitchinterval(1000)
    try:
        worker.start()
        assert results == []
    finally:
        sys.setswitchinterval(interval)
        worker.join()


def test_generating_and_streaming(tmp_path, device):
    generator = package.Generator(write_reciter(tmp_path), device=device)
    assert generator.generate(["", "Hi"]) == [RECITAL, RECITAL[2:]]
    assert generator.generate("i", shared_prompt="H", max_length=1).reached_limit
    again = [generator.generate("ab" * 10, max_length=1, cache_key=key).cached_tokens for key in "aab"]
    assert again == [0, 16, 0]
    assert list(generator.stream("")) == list(RECITAL)
    assert generator.score(["Hi", "iH"])[0].log_probability > -0.1
    stream = generator.stream("")
    assert next(stream) == "H"
    stream.close()
    assert list(stream) == []
    with pytest.raises(package.OptionError, match="top-p"):
        generator.stream("", top_p=2)


def test_embeddings_are_the_commands(program):
    model = families.SAMPLES / "bert"
    embedder = package.Embedder(model, device="cpu")
    vectors = embedder.embed(families.TEXTS)
    assert (vectors.dtype, vectors.shape) == (np.float32, (2, embedder.dimensions))
    assert vectors == pytest.approx(families.embed(program, model, families.TEXTS), abs=1e-5)
    assert (embedder.embed(families.TEXTS[0]) == vectors[0]).all()
    assert embedder.embed([]).shape == (0, embedder.dimensions)
    with pytest.warns(UserWarning, match="the first has index 1"):
        embedder.embed(["a", "a b " * 999])


def test_a_reranker_scores_as_transformers_does():
    query, passages, scores = families.expected_of("reranker").values()
    reranker = package.Reranker(families.SAMPLES / "reranker", device="cpu")
    with pytest.warns(UserWarning, match="the first has index 3"):
        assert reranker.score(query, passages) == pytest.approx(scores, abs=1e-4)
    best = int(np.argmax(scores[:3]))
    assert reranker.rerank(query, passages[:3], top=1) == [(best, pytest.approx(scores[best], abs=1e-4))]
    (logit,) = reranker.score(query, passages[:1], logits=True)
    assert 1 / (1 + np.exp(-logit)) == pytest.approx(scores[0], abs=1e-4)


def test_a_classifier_embeds_only_with_a_pooling(program):
    model = families.SAMPLES / "distilbert"
    with pytest.raises(package.OptionError, match="classifier"):
        package.Embedder(model, device="cpu")
    with pytest.raises(package.OptionError, match="the pooling is 'median'"):
        package.Embedder(model, pooling="median")
    expected = families.embed(program, model, families.TEXTS, "--pooling", "cls", *families.EXACT)
    vectors = package.Embedder(model, device="cpu", pooling="cls").embed(families.TEXTS)
    assert vectors == pytest.approx(expected, abs=1e-5)


def test_a_transcript_is_the_commands(program, tmp_path):
    model = families.copy_short_whisper(tmp_path)
    samples = np.round(np.sin(np.arange(6000) ** 1.2) * 9000) / 32768
    (tmp_path / "sound.wav").write_bytes(wav_of(samples, 8000))
    expected = program.run(
        "transcribe", "-m", model, "--device", "cpu", "--from", "en", tmp_path / "sound.wav"
    ).lines
    transcriber = package.Transcriber(model, device="cpu")
    transcript = transcriber.transcribe(tmp_path / "sound.wav", source_language="en")
    assert [segment.text for segment in transcript.segments] == expected != []
    assert transcriber.transcribe(samples, sample_rate=8000, source_language="en") == transcript
    assert transcript.missed == []
    assert (
        transcriber.transcribe(np.zeros(8000))
        == ""
        != transcriber.transcribe(np.zeros(8000), source_language="en", raw=True)
    )
    with pytest.raises(package.OptionError, match="one channel of floats"):
        transcriber.transcribe(np.zeros((2, 100)))


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "-pairs").write_bytes(text_of(f"a{i} b\tc{i} d" for i in range(50)))
    return {"tsv": tmp_path / "-pairs", "batch_tokens": 64, "device": "cpu", "threads": 1}


def test_training_gives_a_model_and_its_errors(copier, recipe, tmp_path, capsys):
    summary = package.train(tmp_path / "run", from_model=copier, steps=3, recompute=True, **recipe)
    assert summary.step == 3 and "3 steps" in capsys.readouterr().err
    assert package.Translator(summary.folder, device="cpu").translate("abc", max_length=9).token_count > 0
    with pytest.raises(package.OptionError, match="dropout"):
        package.train(tmp_path / "other", dropout=2, **recipe)
    with pytest.raises(package.Error, match="absent"):
        package.train(tmp_path / "other", tsv=tmp_path / "absent", device="cpu")


def interrupt(script, *arguments, after):
    """Sends Ctrl-C once standard error has shown `after`, and returns the rest of that."""
    # A shell's background job starts with Ctrl-C ignored, and Python would leave it so.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + script
    command = [sys.executable, "-c", script, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(after in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()


def test_ctrl_c_ends_a_call_and_leaves_the_model_usable(copier):
    # The whole of it would take hours.
    script = """if True:
        import sys, threading, tolka
        translator, texts = tolka.Translator(sys.argv[1], device="cpu"), ["a" * 30] * 2_000_000
        threading.Timer(1, print, ["started"], {"file": sys.stderr}).start()
        try:
            translator.translate(texts, beam=32)
        except KeyboardInterrupt:
            print(translator.translate("usable"), file=sys.stderr)"""
    assert interrupt(script, copier, after="started") == "usable\n"


def test_ctrl_c_saves_a_training_run(copier, recipe, tmp_path):
    options = {name: str(value) for name, value in recipe.items()} | {"steps": 10**6, "log_every": 1}
    script = f"import sys, tolka; tolka.train(sys.argv[1], from_model=sys.argv[2], **{options})"
    rest = interrupt(script, tmp_path / "run", copier, after="loss")
    assert "saved after step" in rest and rest.endswith("KeyboardInterrupt\n")
    assert (tmp_path / "run/checkpoint.safetensors").exists()


def test_a_forked_child_is_told_to_load_its_own_model(run_python, copier):
    script = """if True:
        import os, sys, tolka
        translator = tolka.Translator(sys.argv[1], device="cpu", threads=2)
        if os.fork() == 0:
            try:
                translator.translate("a")
            except tolka.Error as error:
                print(error)
            translator = tolka.Translator(sys.argv[1], device="cpu", threads=2)
            print(translator.translate("child"))
        else:
            assert os.wait()[1] == 0"""
    assert run_python(script, copier).splitlines() == [
        "a model cannot be used after a fork; load it in the child process",
        "child",
    ]


def test_a_program_may_end_while_a_daemon_thread_translates(run_python, copier):
    script = """if True:
        import sys, threading, time, tolka
        translator = tolka.Translator(sys.argv[1], device="cpu")
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        threading.Thread(target=translator.translate, args=[["a" * 30] * 100_000], daemon=True).start()
        time.sleep(0.3)
        slow = Slow()
        print("ended")"""
    assert run_python(script, copier) == "ended\n"


def test_the_package_runs_the_command(copier):
    command = [sys.executable, "-m", "tolka", "translate", "-m", copier, "--device", "cpu"]
    assert subprocess.run(command, input=b"abc\n", capture_output=True, check=True).stdout == b"abc\n"
