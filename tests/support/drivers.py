from pathlib import Path

import pytest

from support.program import Tolka


def find_driver(tolka: Tolka, name: str) -> Path:
    """A small program that the C++ tests' build puts beside tolka, to let Python reach an inner layer."""
    path = tolka.program.with_name(name)
    if not path.exists():
        pytest.skip(f"{path} is not built; `make test` builds it")
    return path
