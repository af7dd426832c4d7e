from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tolka import _engine
from tolka._arguments import StrPath


@contextmanager
def writing(path: StrPath, inputs: Iterable[StrPath | None], model: Any) -> Iterator[Callable[[str], None]]:
    """Gives a function that writes. An old file stays unless the block succeeds."""
    output = _engine.ct2.Destination(os.fsencode(path), [os.fsencode(each) for each in inputs if each], model)
    try:
        yield output.write
        output.commit()
    except BaseException as error:
        if partial := os.fsdecode(output.close()):
            if isinstance(error, _engine.Error):
                error.args = (f"{error}; {partial}",)
            else:
                error.__notes__ = [*getattr(error, "__notes__", ()), partial]
        raise
    output.close()
