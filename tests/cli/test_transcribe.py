"""With a random Whisper whose window is one second."""

import re
import string

import numpy as np
import pytest
from support import families
from support.models import edit_json
from support.sound import chirp, wav_of

TIME = r"\d\d:\d\d:\d\d[.,]\d\d\d"


@pytest.fixture
def model(tmp_path):
    return families.copy_short_whisper(tmp_path)


@pytest.fixture
def transcribe(tolka, model):
    def run(sound, *flags):
        return tolka.run("transcribe", "-m", model, "--device", "cpu", "-", *flags, text=sound)

    return run


def test_rate_channels_and_pipe_do_not_change_the_text(tolka, model, transcribe, tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_of(chirp(0.8)))
    (line,) = tolka.run("transcribe", "-m", model, "--device", "cpu", tmp_path / "a.wav").lines
    assert line.strip() == line != ""
    stereo = np.stack([0.5 * chirp(0.8, 44100), 1.5 * chirp(0.8, 44100)], axis=1)
    assert transcribe(wav_of(stereo, 44100, streamed=True)).lines == [line]


def test_the_detected_language_is_used(transcribe):
    done = transcribe(wav_of(chirp(0.8)))
    (language,) = re.findall(r"the language is (en|de)\n", done.error)
    assert transcribe(wav_of(chirp(0.8)), "--from", language).lines == done.lines


def test_the_formats_hold_the_same_segments_of_a_long_sound(transcribe):
    sound = wav_of(chirp(3.5))
    timed = [
        re.fullmatch(rf"\[({TIME}) --> ({TIME})\] (.+)", line).groups()
        for line in transcribe(sound, "--timestamps").lines
    ]
    times = [time for start, end, _ in timed for time in (start, end)]
    assert times == sorted(times)
    assert "00:00:03.000" <= times[-1] <= "00:00:03.500"
    assert transcribe(sound).lines == [text for *_, text in timed]
    srt = [
        (str(i + 1), f"{start} --> {end}".replace(".", ","), text, "")
        for i, (start, end, text) in enumerate(timed)
    ]
    assert transcribe(sound, "--format", "srt").lines == [line for cue in srt for line in cue]
    vtt = [line for start, end, text in timed for line in (f"{start} --> {end}", text, "")]
    assert transcribe(sound, "--format", "vtt").lines == ["WEBVTT", "", *vtt]


def test_no_sound_gives_no_text(transcribe):
    assert transcribe(wav_of(np.zeros(0))).lines == []
    assert transcribe(wav_of(np.zeros(0)), "--format", "vtt").lines == ["WEBVTT"]


def test_only_a_raw_pass_gives_silence_to_the_model(transcribe):
    assert transcribe(wav_of(np.zeros(8000))).lines == []
    assert transcribe(wav_of(np.zeros(8000)), "--raw").lines != []


def test_a_long_pause_is_skipped_and_the_times_after_it_hold(transcribe):
    first, second = transcribe(
        wav_of(np.r_[chirp(0.5), np.zeros(60 * 16000), chirp(0.5)]), "--format", "vtt"
    ).lines[2::3]
    assert first.startswith("00:00:00.")
    assert second.startswith("00:01:00.")


@pytest.mark.parametrize(
    ("name", "flags", "format"),
    [("a.srt", (), "srt"), ("a.VTT", (), "vtt"), ("a.srt", ("--format", "text"), "text")],
)
def test_the_outputs_extension_names_the_format(transcribe, tmp_path, name, flags, format):
    sound = wav_of(chirp(0.8))
    assert transcribe(sound, "-o", tmp_path / name, *flags).lines == []
    assert (tmp_path / name).read_bytes() == transcribe(sound, "--format", format).output


@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_a_fine_tunes_forced_prompt_is_obeyed(model, transcribe, file):
    sound = wav_of(chirp(0.8))
    for token, language in ((260, "en"), (261, "de")):
        edit_json(model / file, forced_decoder_ids=[[1, token], [2, 263]])
        assert f"the language is {language}" in transcribe(sound).error
    translated = transcribe(sound, "--to", "en").lines
    edit_json(model / file, forced_decoder_ids=[[1, 261], [2, 262]])
    assert transcribe(sound).lines == translated
    edit_json(model / file, forced_decoder_ids=[[1, 99999]])
    assert transcribe(sound).failed("forced_decoder_ids")


@pytest.mark.parametrize(("name", "code"), [("Cantonese", "yue"), ("castilian", "es"), ("myanmar", "my")])
def test_the_names_that_transformers_takes(model, transcribe, name, code):
    tokenizer = model / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace("<|de|>", f"<|{code}|>"))
    assert transcribe(wav_of(chirp(0.8)), "--from", name).lines != []


def test_a_looping_window_is_decoded_again_and_the_same_each_time(model, transcribe):
    end, letters = 258, string.ascii_letters.encode()
    others = [token for token in range(271) if token not in (end, *letters)]
    settings = {"max_length": 21, "min_new_tokens": 20, "language": "de", "suppress_tokens": others}
    edit_json(model / "generation_config.json", **settings)
    sound = wav_of(chirp(0.8))

    def variety(line):
        return len({line[i : i + 4] for i in range(len(line) - 3)}) / (len(line) - 3)

    assert variety(*transcribe(sound, "--raw").lines) < 0.5 <= variety(*transcribe(sound).lines)
    assert transcribe(sound).lines == transcribe(sound).lines


def test_speech_that_gives_no_text_is_reported(model, transcribe):
    edit_json(model / "generation_config.json", suppress_tokens=list(range(258)), begin_suppress_tokens=[])
    done = transcribe(wav_of(np.r_[np.zeros(9 * 16000), chirp(2)]))
    assert done.lines == []
    assert re.findall(r"no text for what may be speech at 00:00:(..)\.... --> 00:00:(..)", done.error) in (
        [("08", "10")],
        [("09", "10")],
    )


def test_what_is_wrong_is_named(tolka, model, copier, transcribe, tmp_path):
    sound = wav_of(chirp(0.5))
    assert transcribe(sound, "--from", "fr").failed("'fr'", status=2)
    assert transcribe(sound, "--to", "de").failed("only into English", status=2)
    assert transcribe(sound, "--beam", "0").failed("beam", status=2)
    assert transcribe(b"ID3").failed("standard input", "damaged")
    assert transcribe(sound[:8044]).failed("standard input", "0.25 of its 0.50 seconds")
    assert tolka.run("transcribe", "-m", model, tmp_path / "absent.wav").failed("absent.wav")
    assert tolka.run("transcribe", "-m", copier, "-", text=sound).failed("translator", status=2)
