"""whisper-tiny, against transformers."""

import subprocess

import numpy as np
import pytest
from support.drivers import find_driver
from support.sound import read_wav, wav_of

pytestmark = pytest.mark.peer

MODEL = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def peer():
    import transformers

    try:
        return (
            transformers.WhisperProcessor.from_pretrained(MODEL),
            transformers.WhisperForConditionalGeneration.from_pretrained(MODEL),
        )
    except OSError as error:
        pytest.skip(f"cannot download {MODEL}: {error}")


@pytest.fixture(scope="module")
def speech(shared):
    return read_wav(shared / "data/speech/jfk.wav")


def transcribe(tolka, device, sound, *flags):
    flags = ("--device", device, "--precision", "float32", "--raw", *flags)
    return tolka.run("transcribe", "-m", MODEL, "-", *flags, text=sound).lines


@pytest.mark.parametrize(("bins", "repeats"), [(80, 1), (128, 3)])
def test_features(tolka, speech, bins, repeats):
    import transformers

    sound = np.tile(speech, repeats)
    extractor = transformers.WhisperFeatureExtractor(feature_size=bins)
    padding = "max_length" if repeats == 1 else "longest"
    expected = extractor(sound, sampling_rate=16000, truncation=False, padding=padding).input_features[0].T
    output = subprocess.check_output([find_driver(tolka, "print_features"), str(bins)], input=wav_of(sound))
    actual = np.frombuffer(output, np.float32).reshape(-1, bins)[: len(expected)]
    # Theirs is a float32 transform, whose rounding shows in bins 80 dB below the loudest.
    np.testing.assert_allclose(actual, expected, atol=2e-4)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ((), {}),
        (("--beam", "3"), {"num_beams": 3}),
        (("--from", "German"), {"language": "de"}),
        (("--from", "de", "--to", "en"), {"language": "de", "task": "translate"}),
    ],
)
def test_a_short_sound(tolka, device, peer, speech, flags, options):
    processor, model = peer
    features = processor(speech, sampling_rate=16000, return_tensors="pt").input_features
    expected = processor.decode(model.generate(features, **options)[0], skip_special_tokens=True)
    assert transcribe(tolka, device, wav_of(speech), *flags) == [expected.strip()]


def test_another_rate(tolka, device, peer, speech):
    faster = np.fft.irfft(np.fft.rfft(speech), len(speech) * 441 // 160) * 441 / 160
    sound = wav_of(np.stack([faster, faster], axis=1), 44100)
    assert transcribe(tolka, device, sound) == transcribe(tolka, device, wav_of(speech))


@pytest.mark.parametrize("repeats", [1, 6])
def test_timestamps(tolka, device, peer, speech, repeats):
    processor, model = peer
    sound = np.tile(speech, repeats)
    padding = "max_length" if repeats == 1 else "longest"
    inputs = processor(
        sound,
        sampling_rate=16000,
        return_tensors="pt",
        truncation=False,
        padding=padding,
        return_attention_mask=True,
    )

    def clock(time):
        seconds = min(float(time), len(sound) / 16000)
        return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}"

    expected = [
        f"[{clock(segment['start'])} --> {clock(segment['end'])}] "
        + processor.decode(segment["tokens"], skip_special_tokens=True).strip()
        for segment in model.generate(**inputs, return_timestamps=True, return_segments=True)["segments"][0]
    ]
    assert transcribe(tolka, device, wav_of(sound), "--timestamps") == expected
