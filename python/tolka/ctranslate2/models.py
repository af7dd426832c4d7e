"""CTranslate2's models that are not a Translator, a Generator or an Encoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolka import _engine
from tolka._engine import Error, OptionError
from tolka.ctranslate2._model import Model, Tokens, decoding_options, generation_result_of
from tolka.ctranslate2._results import AsyncResult, GenerationResult
from tolka.ctranslate2._storage import DataType, StorageView, padded

__all__ = ["Whisper", "WhisperAlignmentResult", "WhisperGenerationResult", "WhisperGenerationResultAsync"]

_ENGLISH_VOCABULARY = 51864


@dataclass
class WhisperGenerationResult(GenerationResult):
    """A sound's sequences, best first."""

    no_speech_prob: float = 0


class WhisperGenerationResultAsync(AsyncResult[WhisperGenerationResult]):
    """A transcription that is under way."""


@dataclass
class WhisperAlignmentResult:
    """Pairs of a token's index and a time in steps of 20 ms, and each token's probability."""

    alignments: list[tuple[int, int]]
    text_token_probs: list[float]


def _batch_of(view: StorageView) -> NDArray[np.float32]:
    if isinstance(view, StorageView) and view.dtype == DataType.bfloat16:
        view = view.to(DataType.float32)
    array = np.ascontiguousarray(view, np.float32)
    if array.ndim != 3:
        raise OptionError(f"the features have {array.ndim} dimensions, but must have 3")
    return array


class _Encoded(StorageView):
    """An encoder's output, whose shape may also be that of features."""


class Whisper(Model):
    """A speech model. Its methods take log-mel features, [sounds, bins, frames], or what encode() gave."""

    _kind = _engine.ct2.Kind.whisper

    @property
    def num_workers(self) -> int:
        """As asked for."""
        return self._workers

    @property
    def is_multilingual(self) -> bool:
        """False for a model of English only."""
        return bool(self._model.vocabulary_size() > _ENGLISH_VOCABULARY)

    @property
    def n_mels(self) -> int:
        """The bins of a frame."""
        return int(self._model.mel_bins())

    @property
    def num_languages(self) -> int:
        """That have a token."""
        find = self._model.find
        return int((find("<|nospeech|>") or find("<|nocaptions|>")) - find("<|startoftranscript|>") - 5)

    def encode(self, features: StorageView, to_cpu: bool = False) -> StorageView:
        """The encoder's output, [sounds, half the frames, width]. It is always on the CPU."""
        model = self._model
        rows = self._results(model.encode_features(_batch_of(features)), lambda output: output.take_values())
        return _Encoded(padded(rows, model.width()))

    def _encoded(self, features: StorageView) -> NDArray[np.float32]:
        array, model = _batch_of(features), self._model
        has_its_shape = array.shape[2] == model.width() and array.shape[1] != model.mel_bins()
        is_encoded = isinstance(features, _Encoded) or has_its_shape
        return array if is_encoded else np.asarray(self.encode(features))

    def generate(
        self,
        features: StorageView,
        prompts: Sequence[Tokens] | Sequence[Sequence[int]],
        *,
        asynchronous: bool = False,
        beam_size: int = 5,
        patience: float = 1,
        num_hypotheses: int = 1,
        length_penalty: float = 1,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        max_length: int = 448,
        return_scores: bool = False,
        return_logits_vocab: bool = False,
        return_no_speech_prob: bool = False,
        max_initial_timestamp_index: int = 50,
        suppress_blank: bool = True,
        suppress_tokens: Sequence[int] | None = (-1,),
        sampling_topk: int = 1,
        sampling_temperature: float = 1,
    ) -> list[Any]:
        """A WhisperGenerationResult for each sound or, if `asynchronous`, a WhisperGenerationResultAsync."""
        options = decoding_options(locals(), min_length=0)
        model, sounds, ids = self._model, self._encoded(features), self._ids_of(prompts)
        width = model.vocabulary_size()

        def read(output: Any) -> WhisperGenerationResult:
            result = generation_result_of(output, return_scores, width)
            return WhisperGenerationResult(**vars(result), no_speech_prob=float(output.take_values()[0]))

        handle = WhisperGenerationResultAsync if asynchronous else None
        return self._batch(lambda: model.transcribe(sounds, ids, options), len(sounds), read, handle)

    def detect_language(self, features: StorageView) -> list[list[tuple[str, float]]]:
        """For each sound, every language's token and its probability, the likeliest first."""
        if not self.is_multilingual:
            raise Error("this model knows only English, and cannot detect a language")
        call = self._model.detect_language(self._encoded(features))
        return self._results(
            call, lambda output: [(each.tokens[0], each.score) for each in output.hypotheses]
        )

    def align(
        self,
        features: StorageView,
        start_sequence: Sequence[int],
        text_tokens: Sequence[Sequence[int]],
        num_frames: int | Sequence[int],
        *,
        median_filter_width: int = 7,
    ) -> list[WhisperAlignmentResult]:
        """When each text's tokens are spoken, within the first `num_frames` frames of its sound."""
        frames = num_frames if isinstance(num_frames, Sequence) else [num_frames] * len(text_tokens)
        call = self._model.align(
            self._encoded(features), start_sequence, text_tokens, frames, median_filter_width
        )
        return self._results(
            call, lambda output: WhisperAlignmentResult(output.path, output.take_values().tolist())
        )
