import io
import shutil
import subprocess
import wave

import numpy as np
import pytest


def wav_of(samples, rate=16000, streamed=False):
    """`samples` is [time] or [time, channels]. A streamed file does not give its length."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((samples.shape[1] if samples.ndim == 2 else 1, 2, rate, 0, "NONE", ""))
        writer.writeframes(np.round(samples * 32768).astype("<i2").tobytes())
    data = file.getvalue()
    return data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:] if streamed else data


def read_wav(path):
    with wave.open(str(path)) as reader:
        return np.frombuffer(reader.readframes(reader.getnframes()), "<i2").astype(np.float32) / 32768


def chirp(seconds, rate=16000):
    time = np.arange(int(seconds * rate)) / rate
    return 0.5 * np.sin(2 * np.pi * (300 + 900 * time) * time) * np.sin(np.pi * time / seconds)


def encode(source, target, *options):
    """With ffmpeg, in the format that the target's extension names."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-i", source, *options, target], check=True)
    return target
