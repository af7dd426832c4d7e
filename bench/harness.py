"""What the scripts that time a Python package share. They print what harness.h prints."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy  # noqa: F401


def _kilobytes(key: str) -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(key) + 1])


# What Python and NumPy take is not counted against an engine, nor are its converters' imports.
sys.modules.update(dict.fromkeys(("torch", "transformers")))  # type: ignore[arg-type]
_INTERPRETER = _kilobytes("VmRSS:")


def report(work: Callable[[], int]) -> None:
    start = time.perf_counter()
    tokens = work()
    seconds = time.perf_counter() - start
    print(
        json.dumps(
            {"tokens": tokens, "seconds": seconds, "peak_kilobytes": _kilobytes("VmHWM:") - _INTERPRETER}
        )
    )
