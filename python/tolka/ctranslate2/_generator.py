from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tolka import _engine
from tolka.ctranslate2._model import (
    Callback,
    EndToken,
    Inputs,
    Model,
    Tokens,
    check_batching,
    check_unsigned,
    decoding_options,
    generation_result_of,
    relay_to,
    scoring_result_of,
    streamed,
    zipped,
)
from tolka.ctranslate2._results import (
    AsyncGenerationResult,
    AsyncScoringResult,
    GenerationResult,
    GenerationStepResult,
    ScoringResult,
)
from tolka.ctranslate2._storage import StorageView, padded


class Generator(Model):
    """A language model. It adds no start token: a prompt's first token is that."""

    _kind = _engine.ct2.Kind.generator

    @property
    def num_generators(self) -> int:
        """As asked for."""
        return self._workers

    def generate_batch(
        self,
        start_tokens: Sequence[Tokens],
        *,
        max_batch_size: int = 0,
        batch_type: str = "examples",
        asynchronous: bool = False,
        beam_size: int = 1,
        patience: float = 1,
        num_hypotheses: int = 1,
        length_penalty: float = 1,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        disable_unk: bool = False,
        suppress_sequences: Sequence[Tokens] | None = None,
        end_token: EndToken = None,
        return_end_token: bool = False,
        max_length: int = 512,
        min_length: int = 0,
        static_prompt: Tokens | None = None,
        cache_static_prompt: bool = True,
        include_prompt_in_result: bool = True,
        return_scores: bool = False,
        return_logits_vocab: bool = False,
        return_alternatives: bool = False,
        min_alternative_expansion_prob: float = 0,
        sampling_topk: int = 1,
        sampling_topp: float = 1,
        sampling_temperature: float = 1,
        callback: Callback = None,
    ) -> list[Any]:
        """A GenerationResult for each prompt or, if `asynchronous`, an AsyncGenerationResult."""
        check_batching(max_batch_size, batch_type)
        options = decoding_options(locals(), gives_steps=bool(callback))
        model = self._model
        width = model.vocabulary_size()
        return self._batch(
            lambda: model.generate(start_tokens, options),
            len(start_tokens),
            lambda output: generation_result_of(output, return_scores, width),
            AsyncGenerationResult if asynchronous else None,
            relay_to(callback, return_scores, return_logits_vocab),
        )

    def generate_iterable(
        self,
        start_tokens: Iterable[Tokens],
        max_batch_size: int = 32,
        batch_type: str = "examples",
        **kwargs: Any,
    ) -> Iterator[GenerationResult]:
        """The results of generate_batch(), in order, for any number of prompts."""
        check_batching(max_batch_size, batch_type)
        return self._in_order(self.generate_batch, zipped(start_tokens), kwargs)

    def generate_tokens(
        self,
        prompt: Tokens | Sequence[Tokens],
        max_batch_size: int = 0,
        batch_type: str = "examples",
        *,
        max_length: int = 512,
        min_length: int = 0,
        sampling_topk: int = 1,
        sampling_topp: float = 1,
        sampling_temperature: float = 1,
        return_log_prob: bool = False,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        disable_unk: bool = False,
        suppress_sequences: Sequence[Tokens] | None = None,
        end_token: EndToken = None,
        static_prompt: Tokens | None = None,
        cache_static_prompt: bool = True,
        callback: Callback = None,
    ) -> Iterator[GenerationStepResult]:
        """The steps after one prompt or several, as they are taken. Closing the iterator ends the work."""
        check_batching(max_batch_size, batch_type)
        options = decoding_options(locals(), beam_size=1, gives_steps=True, include_prompt_in_result=False)
        prompts = [prompt] if prompt and isinstance(prompt[0], str) else prompt
        yield from streamed(self._begun(self._model.generate(prompts, options)), return_log_prob, callback)

    async def async_generate_tokens(
        self,
        prompt: Tokens | Sequence[Tokens],
        max_batch_size: int = 0,
        batch_type: str = "examples",
        **kwargs: Any,
    ) -> AsyncIterator[GenerationStepResult]:
        """generate_tokens(), for `async for`."""
        steps = self.generate_tokens(prompt, max_batch_size, batch_type, **kwargs)

        def take() -> GenerationStepResult | None:
            return next(steps, None)

        while step := await asyncio.to_thread(take):
            yield step

    def score_batch(
        self,
        tokens: Sequence[Tokens],
        *,
        max_batch_size: int = 0,
        batch_type: str = "examples",
        max_input_length: int = 1024,
        asynchronous: bool = False,
    ) -> list[Any]:
        """For each sequence, a ScoringResult of all tokens but the first, or an AsyncScoringResult."""
        check_batching(max_batch_size, batch_type)
        check_unsigned(locals())
        model = self._model
        return self._batch(
            lambda: model.score_sequences(tokens, max_input_length),
            len(tokens),
            scoring_result_of,
            AsyncScoringResult if asynchronous else None,
        )

    def score_iterable(
        self, tokens: Iterable[Tokens], max_batch_size: int = 64, batch_type: str = "examples", **kwargs: Any
    ) -> Iterator[ScoringResult]:
        """The results of score_batch(), in order, for any number of sequences."""
        check_batching(max_batch_size, batch_type)
        return self._in_order(self.score_batch, zipped(tokens), kwargs)

    def forward_batch(
        self, inputs: Inputs, lengths: StorageView | None = None, *, return_log_probs: bool = False
    ) -> StorageView:
        """The logits, [inputs, tokens, vocabulary], in float32. Those of padding are 0."""
        model = self._model
        rows = self._results(
            model.forward(self._ids_of(inputs, lengths)), lambda output: output.take_values()
        )
        logits = padded(rows, model.vocabulary_size())
        if return_log_probs:
            logits -= logits.max(axis=-1, keepdims=True)
            logits -= np.log(np.exp(logits).sum(axis=-1, keepdims=True))
        return StorageView(logits)
