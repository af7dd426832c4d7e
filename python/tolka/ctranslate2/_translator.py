from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tolka import _engine
from tolka._arguments import StrPath
from tolka._engine import Error, OptionError
from tolka.ctranslate2._model import (
    Callback,
    EndToken,
    Model,
    Tokens,
    check_batching,
    check_unsigned,
    decoding_options,
    logits_of,
    relay_to,
    scoring_result_of,
    streamed,
    zipped,
)
from tolka.ctranslate2._output import writing
from tolka.ctranslate2._results import (
    AsyncScoringResult,
    AsyncTranslationResult,
    ExecutionStats,
    GenerationStepResult,
    ScoringResult,
    TranslationResult,
)

Tokenize = Callable[[str], Tokens] | None
Detokenize = Callable[[list[str]], str] | None


def _tokens_in(files: ExitStack, path: StrPath, tokenize: Tokenize) -> Iterator[Tokens]:
    try:
        file = files.enter_context(Path(path).open(encoding="utf-8-sig", newline="\n"))  # noqa: SIM115
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    lines = (line.removesuffix("\n").removesuffix("\r") for line in file)
    return (tokenize(line) if tokenize else [token for token in line.split(" ") if token] for line in lines)


def _check_together(**functions: object) -> None:
    """Text on one side and tokens on the other is nearly always a slip, and gives nonsense."""
    if any(functions.values()) and not all(functions.values()):
        raise OptionError(f"{' and '.join(functions)} go together; give each, or none")


def _in_step(
    paths: tuple[StrPath, StrPath], sources: Iterator[Tokens], targets: Iterator[Tokens]
) -> tuple[Iterator[Tokens], Iterator[Tokens]]:
    """The same lines of two files, with an error that names the one that ends first."""

    def pairs() -> Iterator[tuple[Tokens, Tokens]]:
        for source, target in itertools.zip_longest(sources, targets):
            if source is None or target is None:
                shorter, longer = paths if source is None else paths[::-1]
                raise Error(
                    f"{shorter} has less examples than {longer}"
                )  # Scripts match CTranslate2's words.
            yield source, target

    first, second = itertools.tee(pairs())
    return (pair[0] for pair in first), (pair[1] for pair in second)


def _write(
    path: StrPath, inputs: Iterable[StrPath | None], model: Any, results: Iterator[tuple[int, list[str]]]
) -> ExecutionStats:
    """Each result is an input's number of tokens, and its lines."""
    stats = ExecutionStats(0, 0, 0)
    started = time.perf_counter()
    with writing(path, inputs, model) as write:
        for tokens, lines in results:
            write("".join(line + "\n" for line in lines))
            stats.num_tokens += tokens
            stats.num_examples += 1
    stats.total_time_in_ms = 1000 * (time.perf_counter() - started)
    return stats


class Translator(Model):
    """A translation model, which takes and gives tokens."""

    _kind = _engine.ct2.Kind.translator

    @property
    def num_translators(self) -> int:
        """As asked for."""
        return self._workers

    def translate_batch(
        self,
        source: Sequence[Tokens],
        target_prefix: Sequence[Tokens | None] | None = None,
        *,
        max_batch_size: int = 0,
        batch_type: str = "examples",
        asynchronous: bool = False,
        beam_size: int = 2,
        patience: float = 1,
        num_hypotheses: int = 1,
        length_penalty: float = 1,
        coverage_penalty: float = 0,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        disable_unk: bool = False,
        suppress_sequences: Sequence[Tokens] | None = None,
        end_token: EndToken = None,
        return_end_token: bool = False,
        prefix_bias_beta: float = 0,
        max_input_length: int = 1024,
        max_decoding_length: int = 256,
        min_decoding_length: int = 1,
        use_vmap: bool = False,
        return_scores: bool = False,
        return_logits_vocab: bool = False,
        return_attention: bool = False,
        return_alternatives: bool = False,
        min_alternative_expansion_prob: float = 0,
        sampling_topk: int = 1,
        sampling_topp: float = 1,
        sampling_temperature: float = 1,
        replace_unknowns: bool = False,
        callback: Callback = None,
    ) -> list[Any]:
        """A TranslationResult for each source or, if `asynchronous`, an AsyncTranslationResult."""
        check_batching(max_batch_size, batch_type)
        options = decoding_options(locals(), gives_steps=bool(callback))
        model, prefixes = self._model, [prefix or [] for prefix in target_prefix or []]
        width = model.vocabulary_size()

        def read(output: Any) -> TranslationResult:
            found = output.hypotheses
            return TranslationResult(
                [each.tokens for each in found],
                [each.score for each in found] if return_scores else [],
                [each.attention for each in found] if return_attention else [],
                logits_of(output, width),
            )

        return self._batch(
            lambda: model.translate(source, prefixes, options),
            len(source),
            read,
            AsyncTranslationResult if asynchronous else None,
            relay_to(callback, return_scores, return_logits_vocab),
        )

    def translate_iterable(
        self,
        source: Iterable[Tokens],
        target_prefix: Iterable[Tokens | None] | None = None,
        max_batch_size: int = 32,
        batch_type: str = "examples",
        **kwargs: Any,
    ) -> Iterator[TranslationResult]:
        """The results of translate_batch(), in order, for any number of sources."""
        check_batching(max_batch_size, batch_type)
        return self._in_order(self.translate_batch, zipped(source, target_prefix), kwargs)

    def translate_file(
        self,
        source_path: StrPath,
        output_path: StrPath,
        target_path: StrPath | None = None,
        *,
        read_batch_size: int = 0,
        with_scores: bool = False,
        source_tokenize_fn: Tokenize = None,
        target_tokenize_fn: Tokenize = None,
        target_detokenize_fn: Detokenize = None,
        **kwargs: Any,
    ) -> ExecutionStats:
        """Writes a line for each hypothesis. The other options are those of translate_batch()."""
        _check_together(source_tokenize_fn=source_tokenize_fn, target_detokenize_fn=target_detokenize_fn)
        if target_path and source_tokenize_fn:
            _check_together(source_tokenize_fn=source_tokenize_fn, target_tokenize_fn=target_tokenize_fn)
        join = target_detokenize_fn or " ".join

        def lines_of(result: TranslationResult) -> tuple[int, list[str]]:
            pairs = zip(result.scores, result.hypotheses, strict=True)
            lines = [(f"{score:g} ||| " if with_scores else "") + join(tokens) for score, tokens in pairs]
            return len(result.hypotheses[0]), lines

        with ExitStack() as files:
            sources = _tokens_in(files, source_path, source_tokenize_fn)
            prefixes = None
            if target_path:
                prefixes = _tokens_in(files, target_path, target_tokenize_fn)
                sources, prefixes = _in_step((source_path, target_path), sources, prefixes)
            results = self.translate_iterable(sources, prefixes, return_scores=True, **kwargs)
            return _write(output_path, (source_path, target_path), self._model, map(lines_of, results))

    def generate_tokens(
        self,
        source: Tokens,
        target_prefix: Tokens | None = None,
        *,
        max_decoding_length: int = 256,
        min_decoding_length: int = 1,
        sampling_topk: int = 1,
        sampling_topp: float = 1,
        sampling_temperature: float = 1,
        return_log_prob: bool = False,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        disable_unk: bool = False,
        suppress_sequences: Sequence[Tokens] | None = None,
        end_token: EndToken = None,
        max_input_length: int = 1024,
        use_vmap: bool = False,
    ) -> Iterator[GenerationStepResult]:
        """The steps of one translation, as they are taken. Closing the iterator ends the work."""
        options = decoding_options(locals(), beam_size=1, gives_steps=True)
        call = self._model.translate([source], [target_prefix or []], options)
        yield from streamed(self._begun(call), return_log_prob)

    def score_batch(
        self,
        source: Sequence[Tokens],
        target: Sequence[Tokens],
        *,
        max_batch_size: int = 0,
        batch_type: str = "examples",
        max_input_length: int = 1024,
        offset: int = 0,
        asynchronous: bool = False,
    ) -> list[Any]:
        """For each pair, a ScoringResult of the target and its end token, or an AsyncScoringResult."""
        check_batching(max_batch_size, batch_type)
        check_unsigned(locals())
        model = self._model
        return self._batch(
            lambda: model.score_pairs(source, target, max_input_length, offset),
            len(source),
            scoring_result_of,
            AsyncScoringResult if asynchronous else None,
        )

    def score_iterable(
        self,
        source: Iterable[Tokens],
        target: Iterable[Tokens],
        max_batch_size: int = 64,
        batch_type: str = "examples",
        **kwargs: Any,
    ) -> Iterator[ScoringResult]:
        """The results of score_batch(), in order, for any number of pairs."""
        check_batching(max_batch_size, batch_type)
        return self._in_order(self.score_batch, zipped(source, target), kwargs)

    def score_file(
        self,
        source_path: StrPath,
        target_path: StrPath,
        output_path: StrPath,
        *,
        read_batch_size: int = 0,
        with_tokens_score: bool = False,
        source_tokenize_fn: Tokenize = None,
        target_tokenize_fn: Tokenize = None,
        target_detokenize_fn: Detokenize = None,
        **kwargs: Any,
    ) -> ExecutionStats:
        """Writes each pair's mean log-probability and target. Other options are those of score_batch()."""
        _check_together(
            source_tokenize_fn=source_tokenize_fn,
            target_tokenize_fn=target_tokenize_fn,
            target_detokenize_fn=target_detokenize_fn,
        )

        def lines_of(result: ScoringResult) -> tuple[int, list[str]]:
            scores = result.log_probs
            parts = [
                f"{sum(scores) / max(len(scores), 1):g}",
                (target_detokenize_fn or " ".join)(result.tokens),
            ]
            if with_tokens_score:
                parts.append(" ".join(f"{score:g}" for score in scores))
            return len(scores), [" ||| ".join(parts)]

        with ExitStack() as files:
            sources = _tokens_in(files, source_path, source_tokenize_fn)
            targets = _tokens_in(files, target_path, target_tokenize_fn)
            results = self.score_iterable(*_in_step((source_path, target_path), sources, targets), **kwargs)
            return _write(output_path, (source_path, target_path), self._model, map(lines_of, results))
