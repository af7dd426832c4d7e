"""Results. A list that was not asked for is empty."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any, Generic, TypeVar

from tolka._engine import Error
from tolka.ctranslate2._storage import StorageView

Result = TypeVar("Result")


@dataclass
class TranslationResult:
    """An input's hypotheses, best first."""

    hypotheses: list[list[str]]
    scores: list[float]
    attention: list[list[list[float]]]
    """By hypothesis, target token and source token."""
    logits: list[list[StorageView]] = field(default_factory=list)
    """By hypothesis and step, with the step that ends it."""

    def __len__(self) -> int:
        return len(self.hypotheses)

    def __getitem__(self, index: int) -> dict[str, Any]:
        parts: dict[str, list[Any]] = {
            "tokens": self.hypotheses,
            "score": self.scores,
            "attention": self.attention,
        }
        return {name: values[index] for name, values in parts.items() if values}


@dataclass
class GenerationResult:
    """A prompt's sequences, best first."""

    sequences: list[list[str]]
    sequences_ids: list[list[int]]
    scores: list[float]
    logits: list[list[StorageView]] = field(default_factory=list)


@dataclass
class GenerationStepResult:
    """A token, as it is chosen."""

    step: int
    batch_id: int
    token_id: int
    hypothesis_id: int
    token: str
    log_prob: float | None
    is_last: bool
    logits: StorageView | None = None


@dataclass
class ScoringResult:
    """The scored tokens, and the log-probability of each."""

    tokens: list[str]
    log_probs: list[float]


@dataclass
class ExecutionStats:
    """Of the work on a file."""

    num_tokens: int
    num_examples: int
    total_time_in_ms: float


@dataclass
class EncoderForwardOutput:
    """The last states, [inputs, tokens, width], and the pooler's output if the model has one."""

    last_hidden_state: StorageView
    pooler_output: StorageView | None


class AsyncResult(Generic[Result]):
    """One input of a call that is under way."""

    def __init__(self, call: Any, index: int, read: Callable[[Any], Result], steps: StepRelay | None) -> None:
        self._call, self._index, self._read, self._steps = call, index, read, steps
        self._lock = Lock()
        self._result: Result | None = None
        self._error: Error | None = None

    def done(self) -> bool:
        """Whether result() would return at once."""
        return bool(self._call.done(self._index)) and not (self._steps and self._steps.is_alive())

    def result(self) -> Result:
        """Waits for it. If it failed, every call raises its error."""
        if self._steps:
            self._steps.finish()
        self._call.wait(self._index)
        with self._lock:
            if self._error:
                raise self._error
            if self._result is None:
                try:
                    self._result = self._read(self._call.take(self._index))
                except Error as error:
                    self._error = error
                    raise
            return self._result


class FailedCall:
    """In place of an asynchronous call that could not start."""

    def __init__(self, error: Error) -> None:
        self._error = error

    def done(self, index: int) -> bool:
        return True

    def wait(self, index: int) -> None:
        raise self._error


class StepRelay(Thread):
    """Runs an asynchronous call's callback."""

    def __init__(self, relay: Callable[[], object]) -> None:
        super().__init__(daemon=True)
        self._relay = relay
        self._error: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._relay()
        except Exception as error:
            self._error = error

    def finish(self) -> None:
        self.join()
        if self._error:
            raise self._error


class AsyncTranslationResult(AsyncResult[TranslationResult]):
    """A translation that is under way."""


class AsyncGenerationResult(AsyncResult[GenerationResult]):
    """A generation that is under way."""


class AsyncScoringResult(AsyncResult[ScoringResult]):
    """A scoring that is under way."""
