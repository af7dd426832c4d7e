"""What CTranslate2's four classes share."""

from __future__ import annotations

import itertools
import logging
import operator
import os
import threading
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
    FailedCall,
    GenerationResult,
    GenerationStepResult,
    ScoringResult,
    StepRelay,
)
from tolka.ctranslate2._storage import StorageView
from tolka.ctranslate2.logging import _log

Tokens = Sequence[str]
EndToken = str | Sequence[str] | Sequence[int] | None
Callback = Callable[[GenerationStepResult], bool | None] | None
Relay = Callable[[Any], object] | None
Inputs = Sequence[Tokens] | Sequence[Sequence[int]] | StorageView


_UNSIGNED = (
    *("beam_size", "num_hypotheses", "no_repeat_ngram_size", "sampling_topk", "max_input_length"),
    *("max_decoding_length", "min_decoding_length", "max_length", "min_length"),
    *("max_initial_timestamp_index", "max_batch_size", "inter_threads", "intra_threads"),
)


def check_unsigned(arguments: Mapping[str, Any]) -> None:
    """To CTranslate2, a negative count is of the wrong type."""
    for name in _UNSIGNED:
        if operator.index(arguments.get(name, 0)) < 0:
            raise TypeError(f"{name} is {arguments[name]}, but must be 0 or more")


def decoding_options(arguments: Mapping[str, Any], **more: object) -> Any:
    """Takes those of a method's arguments that steer the search."""
    check_unsigned(arguments)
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
    check_unsigned({"max_batch_size": max_batch_size})


def scoring_result_of(output: Any) -> ScoringResult:
    [scored] = output.hypotheses
    return ScoringResult(scored.tokens, scored.token_scores)


def logits_of(output: Any, width: int) -> list[list[StorageView]]:
    """Empty if they were not asked for."""
    tables = [hypothesis.take_logits().reshape(-1, width) for hypothesis in output.hypotheses]
    return [[StorageView(row) for row in table] for table in tables if table.size]


def generation_result_of(output: Any, return_scores: bool, width: int) -> GenerationResult:
    found = output.hypotheses
    scores = [hypothesis.score for hypothesis in found] if return_scores else []
    tokens, ids = [each.tokens for each in found], [each.ids for each in found]
    return GenerationResult(tokens, ids, scores, logits_of(output, width))


def steps_of(
    call: Any, with_scores: bool, callback: Callback = None, with_logits: bool = False
) -> Iterator[GenerationStepResult]:
    """A step for which the callback returns true ends its hypothesis."""
    try:
        while fields := call.next_step():
            step = GenerationStepResult(*fields)
            step.log_prob = step.log_prob if with_scores else None
            if with_logits:
                row = call.logits_of(step.batch_id, step.hypothesis_id, step.step, step.is_last)
                step.logits = StorageView(row.reshape(1, -1))
            if callback and callback(step):
                call.stop(step.batch_id, step.hypothesis_id, step.step)
            yield step
    except BaseException:
        call.cancel()
        raise


def relay_to(callback: Callback, with_scores: bool, with_logits: bool) -> Relay:
    """What gives all of a call's steps to the callback, if there is one."""
    if not callback:
        return None
    return lambda call: deque(steps_of(call, with_scores, callback, with_logits), maxlen=0)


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


def batches_of(examples: Iterable[Any], size: int, batch_type: str) -> Iterator[tuple[list[Any], ...]]:
    """An example is a list of tokens or a tuple of such, and a batch has a list for each place in that.

    `size` counts examples, or the tokens of the first place with their padding.
    """
    check_batching(size, batch_type)
    batch: list[tuple[Any, ...]] = []
    longest = 0
    for example in examples:
        parts = example if isinstance(example, tuple) else (example,)
        length = len(parts[0]) if batch_type == "tokens" else 1
        if batch and (len(batch) + 1) * max(longest, length) > size:
            yield tuple(map(list, zip(*batch, strict=True)))
            batch, longest = [], 0
        batch.append(parts)
        longest = max(longest, length)
    if batch:
        yield tuple(map(list, zip(*batch, strict=True)))


def _contents_of(files: Mapping[str, bytes | IO[bytes]]) -> list[tuple[str, bytes]]:
    if not isinstance(files, Mapping) or not all(
        isinstance(file, bytes | bytearray) or hasattr(file, "read") for file in files.values()
    ):
        raise TypeError("files must map names to bytes or to open files")
    return [
        (name, bytes(file) if isinstance(file, bytes | bytearray) else file.read())
        for name, file in files.items()
    ]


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
        check_unsigned(locals())
        if not isinstance(compute_type, str | Mapping):
            raise TypeError(
                f"incompatible constructor arguments: compute_type is {compute_type!r}, but must be a name, "
                "or a map from devices to names"
            )
        self._indices = [device_index] if isinstance(device_index, int) else list(device_index)
        if tensor_parallel:
            raise OptionError("tensor_parallel is not supported; each GPU holds the whole model")
        if inter_threads < 1:
            raise OptionError(f"inter_threads is {inter_threads}, but must be at least 1")
        if max_queued_batches or flash_attention:
            _log(
                logging.WARNING,
                "max_queued_batches and flash_attention only tune CTranslate2, and have no effect",
            )
        if not isinstance(compute_type, str):
            compute_type = compute_type.get(_engine.ct2.resolve_device(device), "default")
        if intra_threads == 0 and os.environ.get("OMP_NUM_THREADS", "").isdecimal():
            intra_threads = int(os.environ["OMP_NUM_THREADS"])
        self._workers = inter_threads * len(self._indices)
        contents = _contents_of(files or {})
        place = (device, self._indices, compute_type, self._workers * intra_threads)
        self._arguments = (self._kind, os.fspath(model_path), contents, *place)
        self._loaded: Any = self._load()
        self._device: str = self._loaded.device()
        self._compute_type: str = self._loaded.compute_type()
        self._calls: weakref.WeakSet[Any] = weakref.WeakSet()
        self._calls_lock = threading.Lock()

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
        """The calls that are under way."""
        with self._calls_lock:
            calls = list(self._calls)
        return sum(not all(map(call.done, range(len(call)))) for call in calls)

    @property
    def model_is_loaded(self) -> bool:
        """False after unload_model()."""
        return self._loaded is not None

    def unload_model(self, to_cpu: bool = False) -> None:
        """Frees the model, unless a call is under way, or it is on the CPU and `to_cpu` is true."""
        if not (to_cpu and self._device == "cpu") and self.num_active_batches == 0:
            self._loaded = None

    def load_model(self, keep_cache: bool = False) -> None:
        """Reads the model again after unload_model()."""
        if self._loaded is None:
            self._loaded = self._load()

    def _load(self) -> Any:
        model = _engine.ct2.Model(*self._arguments)
        _log(logging.INFO, f"Loaded model {self._arguments[1]} on device {model.device()}")
        _log(logging.INFO, f" - Selected compute type: {model.compute_type()}")
        return model

    @property
    def _model(self) -> Any:
        model = self._loaded
        if model is None:
            raise Error("the model is unloaded; call load_model() first")
        return model

    def _begun(self, call: Any) -> Any:
        with self._calls_lock:
            self._calls.add(call)
        return call

    def _results(self, call: Any, read: Callable[[Any], Any], relay: Relay = None) -> list[Any]:
        """Waits for them."""
        self._begun(call)
        try:
            if relay:
                relay(call)
            return [read(call.take(index)) for index in range(len(call))]
        finally:
            call.cancel()

    def _batch(
        self,
        start: Callable[[], Any],
        count: int,
        read: Callable[[Any], Any],
        handle: type[AsyncResult[Any]] | None,
        relay: Relay = None,
    ) -> list[Any]:
        """Of a call with `count` inputs. With a `handle` it is asynchronous, and only result() raises."""
        if not handle:
            return self._results(start(), read, relay)
        try:
            call = self._begun(start())
        except Error as error:
            if count == 0:
                raise
            return [handle(FailedCall(error), index, read, None) for index in range(count)]
        steps = StepRelay(lambda: relay(call)) if relay else None
        return [handle(call, index, read, steps) for index in range(count)]

    def _in_order(
        self, method: Callable[..., list[Any]], items: Iterator[tuple[Any, ...]], options: Mapping[str, Any]
    ) -> Iterator[Any]:
        """Keeps enough of the items under way for the batch to stay full."""
        size = 4 * self._model.batch_size()
        waiting: deque[AsyncResult[Any]] = deque()
        for batch in batches_of(items, size, "examples"):
            waiting.extend(method(*batch, **{**options, "asynchronous": True}))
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
