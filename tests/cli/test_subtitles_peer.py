"""Subtitles of real speech, as two other parsers read them."""

import json

import numpy as np
import pytest
import srt
import webvtt
from cli.test_transcribe_speech_peer import WORDS, download, words_of
from support.sound import read_wav, wav_of

pytestmark = pytest.mark.peer


@pytest.fixture(scope="module")
def transcribe(tolka, shared):
    """The same sentence from 0:00 and from 0:31."""
    clip = read_wav(shared / "data/speech/jfk.wav")
    sound = wav_of(np.r_[clip, np.zeros(20 * 16000), clip])
    model = download("openai/whisper-tiny")

    def run(*flags):
        lines = tolka.run("transcribe", "-m", model, "--device", "cpu", "-", *flags, text=sound).lines
        return "\n".join(lines) + "\n"

    return run


def checked_cues(text):
    cues = [(cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in srt.parse(text)]
    last_end = 0
    for start, end, content in cues:
        assert last_end <= start < end <= start + 7
        assert end < 11.5 or start > 30.5
        assert len(content.split("\n")) <= 2 and max(map(len, content.split("\n"))) <= 42
        last_end = end
    return cues


def test_cues_start_with_their_words(transcribe):
    cues = checked_cues(transcribe("--format", "srt"))
    assert words_of(content for *_, content in cues) == f"{WORDS} {WORDS}"
    assert [cue.text for cue in webvtt.from_string(transcribe("--format", "vtt"))] == [cue[2] for cue in cues]
    segments = json.loads(transcribe("--format", "json", "--word-timestamps"))["segments"]
    words = {(word["start"], word["word"].strip()) for segment in segments for word in segment["words"]}
    assert {(start, content.split()[0]) for start, _, content in cues} <= words


def test_translated_cues_hold_whole_sentences_translations(tolka, transcribe):
    translator = download("google-t5/t5-small")
    spoken = json.loads(transcribe("--format", "json"))["segments"]
    sentences = [" ".join(each["text"] for each in spoken if (each["start"] > 20) == late) for late in (0, 1)]
    expected = tolka.translate(translator, sentences, "--from", "en", "--to", "de").lines
    cues = checked_cues(transcribe("-m", translator, "--to", "de", "--format", "srt"))
    assert len(cues) >= 4 and "Land" in expected[0]
    assert " ".join(content for *_, content in cues).split() == " ".join(expected).split()
