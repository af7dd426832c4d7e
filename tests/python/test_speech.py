"""The package's transcriber, against the command."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
from support import families
from support.sound import chirp, wav_of

package = pytest.importorskip("tolka", reason="the build has no Python package; see TOLKA_PYTHON")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return families.copy_short_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(scope="module")
def transcriber(model):
    return package.Transcriber(model, device="cpu")


@pytest.fixture
def sound(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_of(chirp(2.5)))
    return tmp_path / "a.wav"


@pytest.fixture
def command(program, model, sound):
    return lambda *flags: program.run(
        "transcribe", "-m", model, "--device", "cpu", sound, *flags
    ).output.decode()


def test_the_formats_are_the_commands(transcriber, sound, command):
    transcript = transcriber.transcribe(sound, word_timestamps=True, prompt="ab", temperature=0.5)
    flags = "--prompt", "ab", "--temperature", 0.5, "--format"
    assert transcript.to_srt() == command(*flags, "srt") != ""
    assert transcript.to_vtt() == command(*flags, "vtt")
    assert pickle.loads(pickle.dumps(transcript)).to_json() == command(*flags, "json", "--word-timestamps")
    first = json.loads(transcript.to_json())["segments"][0]
    assert dataclasses.astuple(transcript.segments[0].words[0]) == pytest.approx(
        tuple(first["words"][0][key] for key in ("start", "end", "word", "probability"))
    )
    assert transcript.segments[0] in {package.Segment(*dataclasses.astuple(transcript.segments[0])[:3])}
    assert transcript.seconds == 2.5


def test_a_corrected_segment_is_in_the_subtitles(transcriber, sound):
    transcript = transcriber.transcribe(sound, word_timestamps=True)
    transcript.segments[0] = dataclasses.replace(transcript.segments[0], text="Corrected.")
    assert transcript.cues()[0].lines == ("Corrected.",)


def test_several_files(transcriber, sound, tmp_path):
    with pytest.warns(UserWarning, match="absent"):
        first, bad, last = transcriber.transcribe_files([sound, tmp_path / "absent.wav", str(sound)])
    assert first == last == transcriber.transcribe(sound) != ""
    assert (first.error, "absent.wav" in bad.error) == ("", True)


def test_segments_stream(transcriber, sound, tmp_path):
    expected = transcriber.transcribe(sound)

    def then_the_transcript():
        yield (yield from transcriber.stream(sound))

    assert list(then_the_transcript()) == [*expected.segments, expected]
    unfinished = transcriber.stream(np.tile(chirp(2.5), 2000))
    assert next(unfinished).start < 2.5
    unfinished.close()
    assert transcriber.transcribe(sound) == expected
    with pytest.raises(package.Error, match="absent"):
        list(transcriber.stream(tmp_path / "absent.wav"))


def test_a_program_may_end_while_it_streams(run_python, model):
    script = """
import sys, numpy as np, tolka
segments = tolka.Transcriber(sys.argv[1], device="cpu").stream(np.sin(np.arange(9e6) ** 1.2), raw=True)
print(next(segments).start < 30)
"""
    assert run_python(script, model) == "True\n"


def test_a_translator_beside_it(transcriber, sound, command, copier):
    translator = package.Translator(f"en-de={copier}", device="cpu")
    options = {"translator": translator, "source_language": "en", "word_timestamps": True}
    german = transcriber.transcribe(sound, target_language="de", **options)
    assert german.to_srt() == command("-m", f"en-de={copier}", "--from", "en", "--format", "srt") != ""
    with pytest.raises(package.OptionError, match="'fr'"):
        transcriber.transcribe("absent.wav", target_language="fr", **options)


def test_each_language_of_a_transcript_takes_its_own_way(transcriber, copier):
    transcript = transcriber.transcribe(np.zeros(0))
    parts = [("One. Two", "en"), ("and three.", "en"), ("Vier und", "de"), ("f\xfcnf.", "de"), ("Six.", "fr")]
    transcript.segments = [
        package.Segment(i, i + 1, text, language=code) for i, (text, code) in enumerate(parts)
    ]
    with pytest.warns(UserWarning, match="speech in fr"):
        result = package.Translator(f"en-de={copier}", device="cpu").translate_transcript(transcript)
    assert [(each.text, each.language) for each in result.segments] == [
        ("One.", "de"),
        ("Two and three.", "de"),
        *parts[2:],
    ]
    assert result.segments[1].end == 2
    assert [(finding.kind, finding.line) for finding in result.findings] == [("untranslated", 5)]
