"""Arguments on their way to the extension."""

import os
from collections.abc import Iterable
from typing import Any

from tolka._engine import Error, OptionError

StrPath = str | os.PathLike[str]


def filled(options: Any, **values: object) -> Any:
    """Sets the members of one of the extension's records. None leaves a member at its default."""
    for name, value in values.items():
        if value is None:
            continue
        try:
            setattr(options, name, value)
        except TypeError:
            raise TypeError(f"{name} is {value!r}, which is of the wrong type or out of range") from None
    return options


def member_of(enum: Any, name: str) -> Any:
    if name not in enum.__members__:
        choices = ", ".join(enum.__members__)
        raise OptionError(f"the {enum.__name__.lower()} is {name!r}, but must be one of {choices}")
    return enum[name]


def list_of(texts: str | Iterable[str], name: str) -> list[str]:
    """A text alone is a list of one, not of its characters."""
    found = [texts] if isinstance(texts, str) else list(texts)
    for text in found:
        if not isinstance(text, str):
            raise TypeError(f"{name} must be strings, but one is of type {type(text).__name__}")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise Error(f"one of {name} is not valid Unicode at character {error.start + 1}") from None
    return found


def paths_of(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def paired(first: list[str], second: list[str], names: tuple[str, str]) -> None:
    if len(first) != len(second):
        raise OptionError(f"there are {len(first)} {names[0]}, but {len(second)} {names[1]}")
