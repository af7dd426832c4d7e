from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tolka import _engine
from tolka.ctranslate2._model import Inputs, Model
from tolka.ctranslate2._results import EncoderForwardOutput
from tolka.ctranslate2._storage import StorageView, padded


class Encoder(Model):
    """A model such as BERT."""

    _kind = _engine.ct2.Kind.encoder

    @property
    def num_encoders(self) -> int:
        """As asked for."""
        return self._workers

    def forward_batch(
        self,
        inputs: Inputs,
        lengths: StorageView | None = None,
        token_type_ids: Sequence[Sequence[int]] | None = None,
    ) -> EncoderForwardOutput:
        """Takes lists of tokens or of ids, or an int32 array with its `lengths`. Padding's states are 0."""
        model = self._model
        call = model.encode_tokens(self._ids_of(inputs, lengths), token_type_ids or [])
        outputs = self._results(call, lambda output: output)
        states = padded([output.take_values() for output in outputs], model.width())
        pooled = np.array([output.pooled for output in outputs], np.float32)
        return EncoderForwardOutput(StorageView(states), StorageView(pooled) if pooled.size else None)
