"""CTranslate2's Python interface, on Tolka.

>>> import tolka.ctranslate2 as ctranslate2

`stand_in()` does the same for packages that import CTranslate2 themselves.
"""

import sys
from pathlib import Path

from tolka import _engine
from tolka._arguments import StrPath
from tolka.ctranslate2 import extensions, logging, models
from tolka.ctranslate2._encoder import Encoder
from tolka.ctranslate2._generator import Generator
from tolka.ctranslate2._results import (
    AsyncGenerationResult,
    AsyncScoringResult,
    AsyncTranslationResult,
    EncoderForwardOutput,
    ExecutionStats,
    GenerationResult,
    GenerationStepResult,
    ScoringResult,
    TranslationResult,
)
from tolka.ctranslate2._storage import DataType, Device, StorageView
from tolka.ctranslate2._translator import Translator
from tolka.ctranslate2.logging import get_log_level, set_log_level

__version__ = "4.9.4"
"""The release of CTranslate2 whose interface this follows."""

__all__ = [
    "AsyncGenerationResult",
    "AsyncScoringResult",
    "AsyncTranslationResult",
    "DataType",
    "Device",
    "Encoder",
    "EncoderForwardOutput",
    "ExecutionStats",
    "GenerationResult",
    "GenerationStepResult",
    "Generator",
    "ScoringResult",
    "StorageView",
    "TranslationResult",
    "Translator",
    "contains_model",
    "extensions",
    "get_cuda_device_count",
    "get_log_level",
    "get_supported_compute_types",
    "models",
    "set_log_level",
    "set_random_seed",
    "stand_in",
]


def stand_in() -> None:
    """Makes `import ctranslate2` give this module. Call it before importing the package that uses that."""
    own = sys.modules[__name__]
    if sys.modules.setdefault("ctranslate2", own) is not own:
        raise _engine.Error("CTranslate2 is imported already; call stand_in() before anything imports it")
    for module in (extensions, logging, models):
        sys.modules[module.__name__.removeprefix("tolka.")] = module


def contains_model(path: StrPath) -> bool:
    """Whether the folder has a CTranslate2 model."""
    return (Path(path) / "model.bin").is_file()


def get_cuda_device_count() -> int:
    """The NVIDIA GPUs that the driver shows."""
    return int(_engine.ct2.count_gpus())


def get_supported_compute_types(device: str, device_index: int = 0) -> set[str]:
    """What `compute_type` may be, beside "default" and "auto"."""
    if _engine.ct2.resolve_device(device) == "cuda" and not 0 <= device_index < get_cuda_device_count():
        raise _engine.Error(f"there is no GPU {device_index}; `tolka doctor` tells which there are")
    return set(_engine.ct2.supported_compute_types(device))


def set_random_seed(seed: int) -> None:
    """Makes the samples that follow repeatable. They are not those that CTranslate2 draws."""
    _engine.ct2.set_random_seed(seed)


def __getattr__(name: str) -> object:
    if name in ("converters", "specs"):
        raise AttributeError(f"Tolka has no ctranslate2.{name}; tolka.Translator opens the unconverted model")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
