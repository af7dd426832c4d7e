import pytest
from support import families, models
from support.server import Server


@pytest.fixture(scope="session")
def reciter(tmp_path_factory):
    return models.write_reciter(tmp_path_factory.mktemp("reciter"))


@pytest.fixture(scope="session")
def whisper(tmp_path_factory):
    return families.copy_short_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(scope="module")
def server(tolka, copier, reverse, reciter, whisper):
    served = {"en-de": copier, "reverse": reverse, "poet/reciter": reciter, "whisper": whisper}
    served |= {name: families.SAMPLES / name for name in ("bert", "llama", "reranker")}
    with Server(tolka, *(f"--model={name}={folder}" for name, folder in served.items())) as running:
        yield running


@pytest.fixture(scope="module")
def real(tolka, shared):
    with Server(tolka, "-m", shared / "models/multi30k-en-de") as running:
        yield running
