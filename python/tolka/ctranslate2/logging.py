"""The log, which like CTranslate2's goes straight to the process's standard error."""

import contextlib
import logging
import os
import time

from tolka._engine import OptionError

# From CT2_VERBOSE=-2 up to 3.
_LEVELS = (logging.CRITICAL, logging.ERROR, logging.WARNING, logging.INFO, logging.DEBUG, logging.NOTSET)
_VERBOSITIES = {str(number): level for number, level in enumerate(_LEVELS, -2)} | {"-3": logging.CRITICAL}

_level = _VERBOSITIES.get(os.environ.get("CT2_VERBOSE", "0"), logging.WARNING)


def set_log_level(level: int) -> None:
    """Takes one of the logging module's levels. At INFO, each model that is loaded is described."""
    global _level
    if level not in _LEVELS:
        raise OptionError(f"the log level is {level!r}, but must be one of the logging module's")
    _level = level


def get_log_level() -> int:
    """At first WARNING, unless CT2_VERBOSE says otherwise."""
    return _level


def _log(level: int, text: str) -> None:
    if level >= _level:
        name = logging.getLevelName(level).lower()
        line = f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] [tolka.ctranslate2] [{name}] {text}\n"
        with contextlib.suppress(OSError):  # A daemon may have closed it.
            os.write(2, os.fsencode(line))
