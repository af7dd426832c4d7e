"""The formats, several files and a translator, with a random Whisper and a translator that copies."""

import json
import os
import string

import pytest
import srt
from support import families, models
from support.models import edit_json
from support.sound import chirp, wav_of


@pytest.fixture
def whisper(tmp_path):
    return families.copy_short_whisper(tmp_path)


def allow_only(whisper, pieces):
    """Of the model's bytes."""
    ids = json.loads((whisper / "tokenizer.json").read_text())["model"]["vocab"]
    special = [token for token in range(259, families.FIRST_TIMESTAMP) if token not in (260, 261)]
    others = sorted(set(range(258)) - {ids[piece] for piece in pieces})
    edit_json(whisper / "generation_config.json", suppress_tokens=others + special)


@pytest.fixture
def transcribe(tolka, whisper, tmp_path):
    for name, seconds in (("a.wav", 0.8), ("b c.wav", 2.5)):
        (tmp_path / name).write_bytes(wav_of(chirp(seconds)))
    (tmp_path / "bad.wav").write_bytes(b"ID3")

    def run(*arguments, **options):
        return tolka.run("transcribe", "-m", whisper, "--device", "cpu", *arguments, cwd=tmp_path, **options)

    return run


def test_json_holds_the_segments_and_on_request_their_words(transcribe, tmp_path):
    assert transcribe("b c.wav", "-o", "out.json").lines == []
    found = json.loads((tmp_path / "out.json").read_text())
    lines = transcribe("b c.wav", "--timestamps").lines
    assert [segment["text"] for segment in found["segments"]] == [line.partition("] ")[2] for line in lines]
    assert found["text"] == " ".join(segment["text"] for segment in found["segments"])
    assert found["duration"] == 2.5 and found["language"] in ("en", "de")
    assert all(
        each["tokens"] and each["avg_logprob"] < 0 and "words" not in each for each in found["segments"]
    )

    timed = json.loads(transcribe("b c.wav", "--format", "json", "--word-timestamps").output)["segments"]
    assert ["".join(word["word"] for word in each["words"]).strip() for each in timed] == [
        each["text"] for each in timed
    ]
    assert [line.partition("] ")[2] for line in transcribe("b c.wav", "--word-timestamps").lines] == [
        word["word"].strip() for each in timed for word in each["words"]
    ]


@pytest.mark.parametrize("format", ["json", "srt", "vtt", "text"])
def test_a_model_that_writes_broken_utf8_gives_valid_files(whisper, transcribe, format):
    allow_only(whisper, "\xe2")  # The first byte of three.
    edit_json(whisper / "generation_config.json", min_new_tokens=4)
    assert "\ufffd" in transcribe("a.wav", "--raw", "--format", format).output.decode()


def test_several_files_on_standard_output(transcribe):
    first, second = (transcribe(name).lines for name in ("a.wav", "b c.wav"))
    both = transcribe("a.wav", "--beam", "1", "b c.wav").lines
    assert both == ["==> a.wav <==", *first, "", "==> b c.wav <==", *second]
    lines = transcribe("a.wav", "b c.wav", "--format", "json").lines
    assert [json.loads(line) for line in lines] == [
        {"file": name} | json.loads(transcribe(name, "--format", "json").output)
        for name in ("a.wav", "b c.wav")
    ]


@pytest.mark.parametrize(("format", "extension"), [("text", "txt"), ("srt", "srt"), ("vtt", "vtt")])
def test_a_folder_gets_a_file_for_each_and_a_bad_one_stops_none(transcribe, tmp_path, format, extension):
    done = transcribe("a.wav", "bad.wav", "absent.wav", "b c.wav", "-o", "out", "--format", format)
    assert done.failed("bad.wav", "absent.wav", "2 of the 4 files") and done.output == b""
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == {
        f"{name}.{extension}": transcribe(f"{name}.wav", "--format", format).output for name in ("a", "b c")
    }


def test_a_bad_file_is_in_the_lines_of_json(transcribe, tmp_path):
    assert transcribe("bad.wav", "a.wav", "-o", "all.jsonl").failed("bad.wav")
    bad, good = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    assert "bad.wav" in bad["error"] and "error" not in good and good["text"] != ""


def test_a_bad_file_leaves_its_old_transcript(transcribe, tmp_path):
    (tmp_path / "bad.txt").write_text("old")
    for output in ("bad.txt", "."):
        assert transcribe("bad.wav", "-o", output).failed("bad.wav")
        assert (tmp_path / "bad.txt").read_text() == "old"


def test_what_would_lose_data_is_refused_before_any_work(transcribe, tmp_path):
    assert transcribe("a.wav", "other/a.mp3", "-o", "out/").failed("a.wav", "other/a.mp3", status=2)
    assert not (tmp_path / "out").exists()
    os.link(tmp_path / "a.wav", tmp_path / "b c.txt")
    assert transcribe("a.wav", "b c.wav", "-o", ".").failed("b c.txt", "also an input")
    assert not (tmp_path / "a.txt").exists()
    assert transcribe("a.wav", "b c.wav", "-o", "b c.wav").failed("also an input")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (("a.wav", "b c.wav", "--format", "srt"), "-o FOLDER/"),
        (("a.wav", "b c.wav", "-o", "all.json"), ".jsonl"),
        (("-", "-"), "standard input"),
        (("-", "-o", "out/"), "standard input"),
        (("a.wav", "--word-timestamps", "--format", "vtt"), "--word-timestamps"),
        (("a.wav", "--word-timestamps", "-m", "any"), "--word-timestamps"),
        (("a.wav", "--temperature", "-1"), "temperature"),
        (("a.wav", "--to", "fr"), "-m Helsinki-NLP/opus-mt-en-fr"),
    ],
)
def test_wrong_usage_is_named(transcribe, arguments, word):
    assert transcribe(*arguments).failed(word, status=2)


def test_the_prompt_and_the_temperature_reach_the_model(transcribe):
    plain = transcribe("a.wav", "--raw", "--format", "json").output
    for flags in (("--prompt", "ab"), ("--temperature", "1")):
        assert json.loads(transcribe("a.wav", "--raw", "--format", "json", *flags).output) != json.loads(
            plain
        )


@pytest.fixture
def translator(whisper, tmp_path):
    allow_only(whisper, string.ascii_lowercase)
    return f"en-de={models.write_copier(tmp_path / 'copier')}"


def test_a_translator_gets_sentences_that_span_segments(whisper, transcribe, translator):
    edit_json(whisper / "generation_config.json", min_new_tokens=4)
    spoken = json.loads(transcribe("b c.wav", "--from", "en", "--format", "json", "--word-timestamps").output)
    flags = "b c.wav", "-m", translator, "--from", "en", "--to", "de"
    (sentence,) = json.loads(transcribe(*flags, "--format", "json").output)["segments"]
    assert len(spoken["segments"]) > 1
    assert (sentence["text"], sentence["language"]) == (spoken["text"], "de")
    words = [word for segment in spoken["segments"] for word in segment["words"]]
    assert (sentence["start"], sentence["end"]) == (words[0]["start"], words[-1]["end"])
    cues = srt.parse(transcribe(*flags, "--format", "srt").output.decode())
    assert " ".join(cue.content for cue in cues).split() == spoken["text"].split()


def test_speech_in_the_target_language_stays(transcribe, translator):
    flags = "b c.wav", "--from", "de", "--format", "srt"
    assert transcribe(*flags, "-m", translator, "--to", "de").lines == transcribe(*flags).lines != []


def test_a_missing_pair_is_refused_first_or_else_fails_the_run(whisper, transcribe, translator):
    french = translator.replace("en-de=", "en-fr=")
    assert transcribe("absent.wav", "-m", french, "--from", "de", "--to", "fr").failed(
        "'de' to 'fr'", status=2
    )
    assert transcribe("absent.wav", "-m", french, "--to", "it").failed("'it'", status=2)
    edit_json(whisper / "generation_config.json", language="de")
    done = transcribe("a.wav", "-m", french)
    assert done.failed("German is not translated") and done.output == transcribe("a.wav").output != b""
