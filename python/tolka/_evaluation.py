"""Scores of translations, and comparisons of systems."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from tolka import _engine
from tolka._arguments import StrPath, filled, list_of, member_of, paired, paths_of
from tolka._engine import OptionError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from tolka._models import Precision

References = Sequence[str] | Sequence[Sequence[str]]


@dataclass(frozen=True)
class MetricScore:
    """Of one system by one metric."""

    score: float
    signature: str
    """Scores can be compared only if they have the same."""
    lower_is_better: bool
    interval: tuple[float, float] | None
    """With resamples: the range of 95% of their scores."""
    p_value: float | None
    """The chance of so large a difference from the first system, if the two were equally good."""
    lines: list[float] = field(repr=False)
    """Each line's own score."""


@dataclass(frozen=True)
class Comparison:
    """Of several systems."""

    scores: dict[str, dict[str, MetricScore]]
    """By system and then by metric."""
    report: str = field(repr=False)
    """An HTML page that needs no network."""


class _Options(TypedDict, total=False):
    sources: Iterable[str] | None
    target_language: str | None
    tokenize: StrPath | None
    resamples: int | None
    seed: int


class Evaluator:
    """Scores translations as sacreBLEU, COMET and MetricX do.

    >>> tolka.Evaluator().evaluate(["Der Hund bellt laut."], ["Der Hund bellt laut."])["chrf"].score
    100.0
    """

    def __init__(
        self,
        metrics: StrPath | Iterable[StrPath] = ("bleu", "chrf"),
        *,
        device: str = "auto",
        precision: Precision = "auto",
        threads: int = 0,
    ) -> None:
        """A metric is "bleu", "chrf", "chrf++", "ter", "ter-asian", or a COMET or MetricX-24 model.

        The other arguments are for those models, and are as for a `Translator`.
        """
        exactness = member_of(_engine.Precision, precision)
        options = filled(_engine.LoadOptions(), device=device, precision=exactness, threads=threads)
        self._evaluator = _engine.Evaluator(paths_of(metrics), options)

    def evaluate(
        self, translations: Iterable[str], references: References = (), **options: Unpack[_Options]
    ) -> dict[str, MetricScore]:
        """The score by each metric.

        Args:
            references: A line for each translation, or several such lists.
            sources: What was translated. Learned metrics need it.
            target_language: Chooses BLEU's tokenizer, which otherwise follows the references' script.
            tokenize: That tokenizer: "13a", "intl", "zh", "char", "none", or a SentencePiece model's file.
            resamples, seed: Of the bootstrap that gives intervals.
        """
        return self._run({"": translations}, references, options, report=False).scores[""]

    def compare(
        self, systems: Mapping[str, Iterable[str]], references: References = (), **options: Unpack[_Options]
    ) -> Comparison:
        """As `evaluate`, for each name's translations, with intervals and p-values against the first."""
        return self._run(systems, references, options, report=True)

    def _run(
        self,
        systems: Mapping[str, Iterable[str]],
        references: References,
        given: Mapping[str, Any],
        *,
        report: bool,
    ) -> Comparison:
        if unknown := sorted(given.keys() - _Options.__annotations__.keys()):
            raise TypeError(f"there is no option {unknown[0]!r}")
        if not systems:
            raise OptionError("there is no system to score")
        options = dict(given)
        outputs = [list_of(lines, "the translations") for lines in systems.values()]
        items: list[Any] = [references] if isinstance(references, str) else list(references)
        lists = [items] if items and isinstance(items[0], str) else items
        wanted = [list_of(lines, "the references") for lines in lists]
        sources = options.pop("sources", None)
        sources = None if sources is None else list_of(sources, "the sources")
        others = {
            "of another system": outputs,
            "references": wanted,
            "sources": [] if sources is None else [sources],
        }
        for name, all_lines in others.items():
            for lines in all_lines:
                paired(outputs[0], lines, ("translations", name))
        if options.get("tokenize") is not None:
            options["tokenize"] = os.fspath(options["tokenize"])
        record = filled(_engine.EvaluateOptions(), names=list(systems), report=report, **options)
        found, remarks, page = self._evaluator.evaluate(outputs, wanted, sources, record)
        for remark in remarks:
            warnings.warn(remark, stacklevel=3)
        scores = [{key: MetricScore(*fields) for key, fields in own.items()} for own in found]
        return Comparison(dict(zip(systems, scores, strict=True)), page)
