"""Real speech in untidy recordings, with whisper-tiny."""

import re

import numpy as np
import pytest
from support import families
from support.sound import encode, read_wav, wav_of

pytestmark = pytest.mark.peer

WORDS = (
    "and so my fellow americans ask not what your country can do for you ask what you can do for your country"
)


def download(name):
    import huggingface_hub

    try:
        return huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")


@pytest.fixture(scope="module")
def transcribe(tolka):
    model = download("openai/whisper-tiny")

    def run(sound, *flags):
        file, text = ("-", wav_of(sound)) if isinstance(sound, np.ndarray) else (sound, None)
        return tolka.run("transcribe", "-m", model, "--device", "cpu", file, *flags, text=text)

    return run


@pytest.fixture(scope="module")
def clip(shared):
    return shared / "data/speech/jfk.wav"


def noise(seconds, level):
    return np.random.default_rng(1).normal(0, level, seconds * 16000)


def words_of(lines):
    return " ".join(re.findall("[a-z]+", " ".join(lines).lower()))


def times_of(line):
    return [60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"00:(..):(..\....)", line)]


@pytest.mark.parametrize("extension", ["mp3", "flac", "ogg", "opus", "m4a", "mp4"])
def test_each_format_gives_the_words(transcribe, clip, tmp_path, extension):
    file = encode(clip, tmp_path / f"a.{extension}", "-ar", "48000", "-ac", "2")
    assert words_of(transcribe(file).lines) == WORDS


def test_channels_in_opposite_phase(transcribe, clip):
    assert words_of(transcribe(np.outer(read_wav(clip), [1, -1])).lines) == WORDS


@pytest.mark.parametrize("level", [0, 0.001, 0.1])
def test_silence_and_noise_give_nothing(transcribe, level):
    done = transcribe(noise(5, level))
    assert done.lines == []
    assert "no speech" in done.error


def test_speech_after_noise(transcribe, clip):
    done = transcribe(np.r_[noise(35, 0.001), read_wav(clip)], "--timestamps")
    assert words_of(done.lines) == WORDS
    assert times_of(done.lines[0])[0] == pytest.approx(35, abs=0.5)
    assert "the language is en" in done.error


@pytest.mark.parametrize("gain", [1, 0.01])
def test_speech_after_a_minute_of_silence_even_if_quiet(transcribe, clip, gain):
    speech = read_wav(clip)
    lines = transcribe(np.r_[speech, noise(60, 0), gain * speech], "--timestamps").lines
    assert words_of(lines) == f"{WORDS} {WORDS}"
    later = [times_of(line)[0] for line in lines if times_of(line)[1] > 12]
    assert later[0] == pytest.approx(71, abs=0.5)


def test_speech_as_loud_as_the_noise_is_kept_whole(transcribe, clip):
    speech = 0.3 * read_wav(clip)
    sound = np.r_[noise(10, 0), speech, noise(10, 0)] + noise(31, speech.std())
    (line,) = transcribe(sound, "--from", "en").lines
    assert words_of([line]).startswith("and so my")
    assert words_of([line]).endswith("for your country")


def test_one_word_with_nothing_around_it_is_kept(transcribe, clip):
    word = read_wav(clip)[int(5.85 * 16000) : int(6.4 * 16000)]
    assert transcribe(word, "--from", "en").lines == transcribe(word, "--from", "en", "--raw").lines != []


def test_what_is_really_said_three_times_is_no_loop(transcribe, clip):
    phrase = read_wav(clip)[8 * 16000 :]
    assert words_of(transcribe(np.tile(phrase, 3)).lines).count("for your country") == 3


def test_each_part_is_written_in_its_language(tolka, shared):
    file = shared / "data/speech/multilingual.mp3"
    done = tolka.run("transcribe", "-m", download("openai/whisper-base"), "--device", "cpu", file)
    text = " ".join(done.lines)
    for words in ("free of charge", "included in all copies", "die Genehmigung erteilt", "zu übertragen"):
        assert words in text
    assert "the language is en" in done.error
    assert "no text" not in done.error


def test_speech_after_the_model_stops_early_is_not_lost(tolka, shared):
    """Told that it is English, whisper-base ends a window where the German starts, at 0:31."""
    flags = ("--device", "cpu", "--from", "en", "--timestamps", shared / "data/speech/multilingual.mp3")
    lines = tolka.run("transcribe", "-m", download("openai/whisper-base"), *flags).lines
    assert any(start < 45 <= end + 2 for start, end in map(times_of, lines))


def test_every_name_that_transformers_takes(tolka, tmp_path):
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    model = families.copy_short_whisper(tmp_path)
    tokenizer = (model / "tokenizer.json").read_text()
    for name, code in TO_LANGUAGE_CODE.items():
        renamed = tokenizer if code == "en" else tokenizer.replace("<|de|>", f"<|{code}|>")
        (model / "tokenizer.json").write_text(renamed)
        flags = ("--device", "cpu", "--from", name)
        assert tolka.run("transcribe", "-m", model, "-", *flags, text=wav_of(noise(0, 0))).lines == []
