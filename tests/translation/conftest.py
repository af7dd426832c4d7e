import os
from collections import UserDict

import pytest
from support import fronts
from support.program import ROOT, SANITIZED
from support.server import Server

T5 = "google-t5/t5-small"


class Models(UserDict):
    """Skips a test that asks for one that is not to be had."""

    def __missing__(self, name):
        pytest.skip({"t5": f"{T5} cannot be downloaded", "small": "the real model is not in ../shared"}[name])


@pytest.fixture(scope="session")
def models(tolka, copier):
    found = Models(copier=copier)
    small = ROOT.parent / os.environ.get("TOLKA_SHARED", "shared") / "models/multi30k-en-de"
    if small.is_dir():
        found["small"] = small
    if not SANITIZED and tolka.translate(T5, []).status == 0:
        found["t5"] = T5
    return found


@pytest.fixture(scope="session")
def server(tolka, models):
    named = {"en-de" if name == "copier" else name: model for name, model in models.items()}
    with Server(tolka, *(f"--model={name}={model}" for name, model in reversed(named.items()))) as running:
        yield running


@pytest.fixture(scope="session", params=["command", "python", "server"])
def front(request, tolka, models, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "command":
        yield fronts.Command(tolka, models, folder)
    elif request.param == "server":
        yield fronts.Client(request.getfixturevalue("server"), models)
    else:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TOLKA_CACHE", str(tolka.cache))
            yield fronts.Package(models, folder)
