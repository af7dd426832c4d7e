"""Tolka trains and runs Transformer models on CPUs and NVIDIA GPUs.

>>> import tolka
>>> tolka.Translator("Helsinki-NLP/opus-mt-en-de").translate(["Good morning."])
['Guten Morgen.']

Any number of threads may share a model, and their requests join one running batch.
"""

from tolka._engine import Error, OptionError
from tolka._engine import version as __version__
from tolka._evaluation import Comparison, Evaluator, MetricScore
from tolka._models import Embedder, Generator, Glossary, Reranker, Transcriber, Translator
from tolka._results import (
    Continuation,
    Cue,
    Finding,
    Rating,
    Score,
    ScoredToken,
    Segment,
    Token,
    Transcript,
    TranslatedDocument,
    Translation,
    Word,
)
from tolka._training import TrainingSummary, train

__all__ = [
    "Comparison",
    "Continuation",
    "Cue",
    "Embedder",
    "Error",
    "Evaluator",
    "Finding",
    "Generator",
    "Glossary",
    "MetricScore",
    "OptionError",
    "Rating",
    "Reranker",
    "Score",
    "ScoredToken",
    "Segment",
    "Token",
    "TrainingSummary",
    "Transcriber",
    "Transcript",
    "TranslatedDocument",
    "Translation",
    "Translator",
    "Word",
    "__version__",
    "train",
]
