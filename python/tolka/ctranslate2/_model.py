"""What CTranslate2's four classes share."""

from __future__ import annotations

import itertools
import logging
import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, ClassVar

import numpy as np

from tolka import _engine
from tolka._arguments import StrPath, filled
from tolka._engine import Error, OptionError
from tolka.ctranslate2._results import (
    AsyncResult,
    GenerationResult,
    GenerationStepResult,
    ScoringResult,
    StepRelay,
)
from tolka.ctranslate2._storage import StorageView

LOG = logging.getLogger("tolka.ctranslate2")

Tokens = Sequence[str]
EndToken = str | Sequence[str] | Sequence[int] | None
Callback = Callable[[GenerationStepResult], bool | None] | None
Inputs = Sequence[Tokens] | Sequence[Sequence[int]] | StorageView


def decoding_options(arguments: Mapping[str, Any], **more: object) -> Any:
    """Takes those of a method's arguments that steer the search."""
    if arguments.get("return_logits_vocab"):
        raise OptionError("return_logits_vocab is not supported; Generator.forward_batch gives logits")
    options = _engine.ct2.DecodingOptions()
    values = {name.replace("_decoding_", "_"): value for name, value in arguments.items()}
    if isinstance(values.get("end_token"), str):
        values["end_token"] = [values["end_token"]]
    return filled(
        options, **{name: value for name, value in values.items() if hasattr(options, name)}, **more
    )


def check_batching(max_batch_size: int, batch_type: str) -> None:
    """Requests join one running batch, so these have no other effect."""
    if batch_type not in ("examples", "tokens"):
        raise OptionError(f"batch_type is {batch_type!r}, but must be 'examples' or 'tokens'")
    if max_batch_size < 0:
        raise OptionError(f"max_batch_size is {max_batch_size}, but must be 0 or more")


def scoring_result_of(output: Any) -> ScoringResult:
    [scored] = output.hypotheses
    return ScoringResult(scored.tokens, scored.token_scores)


def generation_result_of(output: Any, return_scores: bool) -> GenerationResult:
    found = output.hypotheses
    scores = [hypothesis.score for hypothesis in found] if return_scores else []
    return GenerationResult([each.tokens for each in found], [each.ids for each in found], scores)


def steps_of(call: Any, with_scores: bool, callback: Callback = None) -> Iterator[GenerationStepResult]:
    """A step for which the callback returns true ends its hypothesis."""
    try:
        while fields := call.next_step():
            step = GenerationStepResult(*fields)
            step.log_prob = step.log_prob if with_scores else None
            if callback and callback(step):
                call.stop(step.batch_id, step.hypothesis_id, step.step)
            yield step
    except BaseException:
        call.cancel()
        raise


def streamed(call: Any, with_scores: bool, callback: Callback = None) -> Iterator[GenerationStepResult]:
    yield from steps_of(call, with_scores, callback)
    for index in range(len(call)):
        call.take(index)  # For its error.


def zipped(*iterables: Iterable[Any] | None) -> Iterator[tuple[Any, ...]]:
    """Of those that are given."""
    missing = object()
    for items in itertools.zip_longest(*(each for each in iterables if each is not None), fillvalue=missing):
        if any(item is missing for item in items):
            raise OptionError("the inputs are not of the same length")
        yield items


class Model:
    _kind: ClassVar[Any]

    def __init__(
        self,
        model_path: StrPath,
        device: str = "cpu",
        *,
        device_index: int | Sequence[int] = 0,
        compute_type: str | Mapping[str, str] = "default",
        inter_threads: int = 1,
        intra_threads: int = 0,
        max_queued_batches: int = 0,
        flash_attention: bool = False,
        tensor_parallel: bool = False,
        files: Mapping[str, bytes | IO[bytes]] | None = None,
    ) -> None:
        """Loads a CTranslate2 model's folder or, if `files` is given, those files by their names.

        One scheduler serves all calls, on `inter_threads` times `intra_threads` threads. If the latter is
        0 it is OMP_NUM_THREADS, or else all cores are used. `max_queued_batches` and `flash_attention`
        have no effect.
        """
        self._indices = [device_index] if isinstance(device_index, int) else list(device_index)
        if tensor_parallel:
            raise OptionError("tensor_parallel is not supported; each GPU holds the whole model")
        if inter_threads < 1:
            raise OptionError(f"inter_threads is {inter_threads}, but must be at least 1")
        if max_queued_batches or flash_attention:
            LOG.warning("max_queued_batches and flash_attention only tune CTranslate2, and have no effect")
        if not isinstance(compute_type, str):
            compute_type = compute_type.get(_engine.ct2.resolve_device(device), "default")
        if intra_threads == 0 and os.environ.get("OMP_NUM_THREADS", "").isdecimal():
            intra_threads = int(os.environ["OMP_NUM_THREADS"])
        self._workers = inter_threads * len(self._indices)
        contents = [
            (name, bytes(file) if isinstance(file, bytes | bytearray) else file.read())
            for name, file in (files or {}).items()
        ]
        place = (device, self._indices, compute_type, self._workers * intra_threads)
        self._arguments = (self._kind, os.fspath(model_path), contents, *place)
        self._loaded: Any = _engine.ct2.Model(*self._arguments)
        self._device: str = self._loaded.device()
        self._compute_type: str = self._loaded.compute_type()
        self._pending: weakref.WeakSet[AsyncResult[Any]] = weakref.WeakSet()

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda"."""
        return self._device

    @property
    def device_index(self) -> list[int]:
        """As given."""
        return list(self._indices)

    @property
    def compute_type(self) -> str:
        """The one in use."""
        return self._compute_type

    @property
    def tensor_parallel(self) -> bool:
        """Never."""
        return False

    @property
    def num_queued_batches(self) -> int:
        """Always 0, since a call's inputs join the running batch one by one."""
        return 0

    @property
    def num_active_batches(self) -> int:
        """The asynchronous calls that are under way."""
        return len({id(result._call) for result in list(self._pending) if not result.done()})

    @property
    def model_is_loaded(self) -> bool:
        """False after unload_model()."""
        return self._loaded is not None

    def unload_model(self, to_cpu: bool = False) -> None:
        """Frees the model once the calls that use it are gone. No copy is kept, whatever `to_cpu` says."""
        self._loaded = None

    def load_model(self, keep_cache: bool = False) -> None:
        """Reads the model again after unload_model()."""
        if self._loaded is None:
            self._loaded = _engine.ct2.Model(*self._arguments)

    @property
    def _model(self) -> Any:
        model = self._loaded
        if model is None:
            raise Error("the model is unloaded; call load_model() first")
        return model

    def _results(
        self,
        call: Any,
        read: Callable[[Any], Any],
        handle: type[AsyncResult[Any]] | None = None,
        callback: Callback = None,
        with_scores: bool = False,
    ) -> list[Any]:
        """With a `handle`, the call is asynchronous."""

        def relay() -> None:
            deque(steps_of(call, with_scores, callback), maxlen=0)

        if handle:
            steps = StepRelay(relay) if callback else None
            handles = [handle(call, index, read, steps) for index in range(len(call))]
            self._pending.update(handles)
            return handles
        try:
            if callback:
                relay()
            return [read(call.take(index)) for index in range(len(call))]
        finally:
            call.cancel()

    def _in_order(
        self, method: Callable[..., list[Any]], items: Iterator[tuple[Any, ...]], options: Mapping[str, Any]
    ) -> Iterator[Any]:
        """Keeps enough of the items under way for the batch to stay full."""
        size = 4 * self._model.batch_size()
        waiting: deque[AsyncResult[Any]] = deque()
        while chunk := list(itertools.islice(items, size)):
            waiting.extend(method(*map(list, zip(*chunk, strict=True)), **{**options, "asynchronous": True}))
            while len(waiting) > 2 * size or (waiting and waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def _ids_of(self, inputs: Inputs, lengths: StorageView | None = None) -> list[list[int]]:
        if isinstance(inputs, StorageView):
            if lengths is None:
                raise OptionError("an array of ids needs its lengths")
            rows = zip(np.asarray(inputs), np.asarray(lengths), strict=True)
            return [row[:length].tolist() for row, length in rows]
        given: list[Any] = list(inputs)
        return [
            self._model.ids_of(row) if len(row) and isinstance(row[0], str) else list(row) for row in given
        ]
