"""A seeded, untidy recording with a known text: several voices, real clips, long pauses and noise."""

import subprocess
import wave
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import workloads
from numpy.typing import NDArray

RATE = 16000
VOICES = ["en-us", "en-gb", "en-gb-x-rp", "en-us+f3", "en-us+m3", "en-gb+f2"]
NOISE_LEVELS = [0, 0.0003, 0.002, 0.006]  # Speech has a level of 0.02 to 0.1.
LONGEST_PAUSE = 60
# A file, the seconds to take from its start, and what is said in them.
CLIPS = [
    (
        "jfk.wav",
        11,
        "And so, my fellow Americans, ask not what your country can do for you, "
        "ask what you can do for your country.",
    ),
    ("hotwords.mp3", 4, "Then you go into your ComfyUI folder, again in the ComfyUI"),
    (
        "multilingual.mp3",
        8.9,
        "Permission is hereby granted, free of charge, to any person obtaining a copy of this software "
        "and associated documentation files, to deal in the software without restriction,",
    ),
]

Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Utterance:
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Recording:
    samples: Samples
    utterances: list[Utterance]

    def save(self, path: Path, repeats: int = 1) -> Path:
        data = np.round(np.clip(self.samples, -1, 1) * 32767).astype("<i2").tobytes()
        with wave.open(str(path), "wb") as writer:
            writer.setparams((1, 2, RATE, 0, "NONE", ""))
            for _ in range(repeats):
                writer.writeframes(data)
        return path


def _decode(file: bytes) -> Samples:
    command = ["ffmpeg", "-v", "error", "-i", "-", "-f", "f32le", "-ac", "1", "-ar", str(RATE), "-"]
    return np.frombuffer(subprocess.run(command, input=file, capture_output=True, check=True).stdout, "<f4")


def _speak(text: str, voice: str, words_a_minute: int) -> Samples:
    command = ["espeak-ng", "-v", voice, "-s", str(words_a_minute), "--stdout"]
    samples = _decode(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)
    audible = np.flatnonzero(np.abs(samples) > 1e-3)
    return samples[audible[0] : audible[-1] + 1]


def make(shared: Path, seed: int, seconds: float = 600) -> Recording:
    """Turns of one to six sentences, each with its own voice, volume and noise, and a pause after it."""
    random = np.random.default_rng(seed)
    lines = workloads.read_lines(shared / "data/wmt/newstest2014.en")
    # Numbers can be written in several right ways.
    lines = [line for line in lines if line.isascii() and not any(map(str.isdigit, line))]
    clips = list(CLIPS)
    turns: list[Samples] = []
    utterances = []
    position = 0
    while position < seconds * RATE:
        if clips and len(turns) % 4 == 1:
            name, length, text = clips.pop()
            spoken = [(text, _decode((shared / "data/speech" / name).read_bytes())[: int(length * RATE)])]
        else:
            voice, speed = str(random.choice(VOICES)), int(random.integers(135, 170))
            first = int(random.integers(len(lines) - 6))
            texts = lines[first : first + int(random.integers(1, 7))]
            spoken = [(text, _speak(text, voice, speed)) for text in texts]
        level = random.uniform(0.02, 0.1)
        long_pause = np.exp(random.uniform(0, np.log(LONGEST_PAUSE))) if len(turns) != 2 else LONGEST_PAUSE
        parts = []
        for (text, samples), pause in zip(
            spoken, [*random.uniform(0.3, 1.2, len(spoken) - 1), long_pause], strict=True
        ):
            utterances.append(Utterance(position / RATE, (position + len(samples)) / RATE, text))
            parts += [samples * level / samples.std(), np.zeros(int(pause * RATE))]
            position += len(parts[-2]) + len(parts[-1])
        turn = np.concatenate(parts)
        turns.append((turn + random.normal(0, random.choice(NOISE_LEVELS), len(turn))).astype(np.float32))
    return Recording(np.concatenate(turns), utterances)
