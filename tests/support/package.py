"""Puts the Python package of the build that TOLKA_BIN is in on the path."""

import os
import sys
from pathlib import Path

import pytest

from support.program import ROOT

FOLDER = Path(os.environ.get("TOLKA_BIN", ROOT / "build/bin/tolka")).parents[1] / "python"
sys.path.insert(0, str(FOLDER))


def import_package():
    return pytest.importorskip("tolka", reason="the build has no Python package; see TOLKA_PYTHON")
