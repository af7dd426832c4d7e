"""Real speech in untidy recordings, with whisper-tiny."""

import json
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


def tune(seconds):
    """Plucked notes, three a second."""
    random, time = np.random.default_rng(2), np.arange(16000) / 16000
    sound = np.zeros((seconds + 1) * 16000)
    for start in range(0, seconds * 16000, 5333):
        pitch = 220 * 2 ** (random.choice([0, 2, 4, 7, 9, 12]) / 12)
        note = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 6))
        sound[start : start + 16000] += 0.1 * note * np.exp(-5 * time)
    return sound


def clatter(seconds):
    random = np.random.default_rng(3)
    sound = np.zeros((seconds + 1) * 16000)
    for start in random.integers(0, seconds * 16000, 2 * seconds):
        sound[start : start + 6000] += random.normal(0, 0.1, 6000) * np.exp(-np.arange(6000) / 900)
    return sound


@pytest.mark.parametrize("other", [tune, clatter])
def test_music_and_clatter_give_no_words_and_hide_none(transcribe, clip, other):
    assert transcribe(other(12), "--raw").lines != []
    assert transcribe(other(12)).lines == []
    assert words_of(transcribe(np.r_[read_wav(clip), other(15)]).lines) == WORDS


def test_a_model_with_no_use_for_the_no_speech_token_invents_nothing(tolka, clip, tmp_path):
    flags = ("-m", download("openai/whisper-large-v3-turbo"), "--device", "cpu", "--format", "json")
    files = [tmp_path / "tune.wav", tmp_path / "speech.wav"]
    files[0].write_bytes(wav_of(tune(12)))
    files[1].write_bytes(wav_of(np.r_[noise(35, 0.001), read_wav(clip)]))
    music, speech = map(json.loads, tolka.run("transcribe", *flags, *files).lines)
    assert music["text"] == ""
    assert words_of([speech["text"]]) == WORDS


def test_speech_between_long_pauses_keeps_its_language_and_its_times(tolka, shared, clip, tmp_path):
    german = read_wav(
        encode(shared / "data/speech/multilingual.mp3", tmp_path / "a.wav", "-ar", "16000", "-ac", "1")
    )
    speech = read_wav(clip)
    file = tmp_path / "b.wav"
    file.write_bytes(
        wav_of(np.r_[speech, noise(19, 0), german[30 * 16000 : 42 * 16000], noise(18, 0), speech])
    )
    command = ("transcribe", "-m", download("openai/whisper-base"), "--device", "cpu", file)
    output = tolka.run(*command, "--format", "json", "--word-timestamps").output
    assert tolka.run(*command, "--format", "json", "--word-timestamps", "--batch-size", "1").output == output
    turns = {(0, 11): [], (30, 42): [], (60, 71): []}
    for segment in json.loads(output)["segments"]:
        for word in segment["words"]:
            (turn,) = [
                (start, end) for start, end in turns if start <= word["start"] <= word["end"] <= end + 0.2
            ]
            assert segment["language"] == ("de" if turn == (30, 42) else "en")
            turns[turn].append(word["word"])
    assert words_of(turns[0, 11]) == words_of(turns[60, 71]) == WORDS
    assert "Genehmigung" in "".join(turns[30, 42])


@pytest.mark.parametrize(("size", "precision"), [("tiny", "float32"), ("base", "auto")])
def test_a_prompt_spells_a_name(tolka, shared, size, precision):
    command = ["transcribe", "-m", download(f"openai/whisper-{size}"), shared / "data/speech/hotwords.mp3"]
    command += ["--device", "cpu", "--precision", precision]
    assert "ComfyUI" not in " ".join(tolka.run(*command).lines)
    assert "ComfyUI" in " ".join(tolka.run(*command, "--prompt", "ComfyUI").lines)


# In transformers, shifts of milliseconds move the name's lead between 0.5 and 1.5 nats, and rounding to int8
# takes up to 0.5 from it. So one shift may lose it.
def test_a_prompt_spells_a_name_for_whisper_tiny_in_int8(transcribe, shared, tmp_path):
    file = shared / "data/speech/hotwords.mp3"
    shifted = [encode(file, tmp_path / f"{ms}.wav", "-af", f"adelay={ms}:all=1") for ms in range(10, 80, 10)]
    texts = [" ".join(transcribe(sound, "--prompt", "ComfyUI").lines) for sound in [file, *shifted]]
    assert sum("ComfyUI" not in text for text in texts) <= 1


def test_word_times_are_those_of_transformers_also_after_conversion(tolka, clip, tmp_path):
    import transformers

    model = download("openai/whisper-tiny")
    peer = transformers.pipeline("automatic-speech-recognition", model)
    expected = [word["timestamp"][0] for word in peer(read_wav(clip), return_timestamps="word")["chunks"]]
    tolka.run("convert", "-m", model, "-o", tmp_path / "own")
    flags = ("--device", "cpu", "--format", "json", "--word-timestamps", clip)
    output = tolka.run("transcribe", "-m", model, *flags).output
    assert tolka.run("transcribe", "-m", tmp_path / "own", *flags).output == output
    starts = [word["start"] for segment in json.loads(output)["segments"] for word in segment["words"]]
    # Theirs run back into the pauses, of which the clip has four.
    assert sum(abs(ours - theirs) > 0.2 for ours, theirs in zip(starts, expected, strict=True)) <= 4


def test_every_name_that_transformers_takes(tolka, tmp_path):
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    model = families.copy_short_whisper(tmp_path)
    tokenizer = (model / "tokenizer.json").read_text()
    for name, code in TO_LANGUAGE_CODE.items():
        renamed = tokenizer if code == "en" else tokenizer.replace("<|de|>", f"<|{code}|>")
        (model / "tokenizer.json").write_text(renamed)
        flags = ("--device", "cpu", "--from", name)
        assert tolka.run("transcribe", "-m", model, "-", *flags, text=wav_of(noise(0, 0))).lines == []
