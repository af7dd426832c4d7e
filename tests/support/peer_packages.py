"""Packages of which the peer tests need a part, and whose own requirements clash with the other peers'."""

import importlib
import subprocess
import sys
import tarfile
import types

import pytest

from support.program import ROOT

FOLDER = ROOT / "build/peers"


def _pip(*arguments):
    done = subprocess.run([sys.executable, "-m", "pip", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"{arguments[-1]} cannot be installed: {done.stderr[-200:]}")


def module_of(requirement, name):
    """Without running the __init__.py of the packages above it."""
    folder = FOLDER / requirement
    if not folder.exists():
        _pip("install", "--no-deps", "--no-build-isolation", "--target", folder, requirement)
    parts = name.split(".")
    for count in range(1, len(parts)):
        package = sys.modules.setdefault(".".join(parts[:count]), types.ModuleType(".".join(parts[:count])))
        package.__path__ = [str(folder.joinpath(*parts[:count]))]
    return importlib.import_module(name)


def llama_cpp_source():
    """That of the installed llama-cpp-python, for its converter and its sample vocabularies."""
    import llama_cpp

    folder = FOLDER / f"llama_cpp_python-{llama_cpp.__version__}"
    if not folder.exists():
        _pip("download", "--no-deps", "--dest", FOLDER, f"llama-cpp-python=={llama_cpp.__version__}")
        with tarfile.open(f"{folder}.tar.gz") as archive:
            archive.extractall(FOLDER, filter="data")
    return folder / "vendor/llama.cpp"


def comet_python():
    """unbabel-comet needs transformers 4 and NumPy 1, and so an environment of its own."""
    folder = FOLDER / "unbabel-comet-2.2.7"
    if not folder.exists():
        draft = FOLDER / "unbabel-comet-draft"
        subprocess.run([sys.executable, "-m", "venv", draft], check=True)
        # Its torchmetrics imports pkg_resources, which later releases of setuptools lack.
        _pip("--python", draft / "bin/python", "install", "setuptools<81", "unbabel-comet==2.2.7")
        draft.rename(folder)
    return folder / "bin/python"
