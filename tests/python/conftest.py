"""These tests import the package of the build that TOLKA_BIN is in."""

import os
import subprocess
import sys

import pytest
from support.package import FOLDER
from support.program import PATIENCE


@pytest.fixture(scope="session", autouse=True)
def program(tolka):
    """The command, under a name that leaves `tolka` to the package."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOLKA_CACHE", str(tolka.cache))
        patch.setenv("PYTHONPATH", str(FOLDER), prepend=os.pathsep)
        yield tolka


@pytest.fixture
def run_python():
    """For what ends, forks or changes a process."""

    def run(script, *arguments, **options):
        command = [sys.executable, "-c", script, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
