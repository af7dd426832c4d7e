"""The row of whisper-base under faster-whisper."""

import sys
from pathlib import Path

import limits
import peer_libraries
import table
import workloads
from table import Engine, Rival

WORDS = """and so my fellow americans ask not what your country can do for you
    ask what you can do for your country"""
MODEL = "openai/whisper-base"
TIMES = 3


def cpu_limit(cores: limits.Cores, tokens: int) -> float | None:
    """For one window each time and a beam of 5, with attention in float32 and a float16 cache."""
    encoder, decoder = limits.weights_of(workloads.download(MODEL))
    frames, layers, width, beam = 1500, 6, 512, 5
    attention = 4 * layers * width * frames  # A query's operations, and the bytes of its keys and values.
    return cores.limit(
        tokens,
        limits.Phase(encoder, TIMES * frames, TIMES, TIMES * attention * frames),
        limits.Phase(decoder, beam * tokens, tokens, attention * beam * tokens, attention),
    )


def rivals(sound: Path, build: Path, threads: int, has_peer: bool) -> list[Rival]:
    model = workloads.for_ctranslate2(workloads.download(MODEL), "int8", build)
    output = workloads.work_folder(build) / "transcript.txt"
    script = [sys.executable, str(Path(__file__).with_name("whisper_speed.py"))]
    script += [f"--model={model}", f"--input={sound}", f"--output={output}", f"--threads={threads}"]
    script.append(f"--times={TIMES}")

    def quality() -> str:
        heard = [word.strip(",.!") for word in output.read_text().lower().split()]
        return "every word" if heard == WORDS.split() else "not every word"

    def rival(name: str, engine: Engine) -> Rival:
        return name, lambda: engine.run(quality=quality)

    own = rival("", Engine([*script, "--on-tolka"], environment={"PYTHONPATH": str(build / "python")}))
    peers = [
        rival(f"CTranslate2, {name}", Engine(script, environment=variables))
        for name, variables in peer_libraries.on_cpu().items()
    ]
    return [own, table.fastest(peers)] if has_peer else [own]
