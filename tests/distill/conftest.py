import shutil
from pathlib import Path

import pytest
from support.toy_language import write_pairs


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A folder with toy.yml and its corpora."""
    folder = tmp_path_factory.mktemp("toy")
    for seed, (name, count) in enumerate(
        {"train": 1200, "valid": 40, "test": 60, "more": 300, "other": 300}.items()
    ):
        write_pairs(folder / name, count, seed)
    shutil.copy(Path(__file__).with_name("toy.yml"), folder)
    return folder


@pytest.fixture(scope="session")
def distilled(tolka, toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distilled")
    done = tolka.run("distill", "--config", toy / "toy.yml", "-o", folder, "--device", "cpu", "--threads", 1)
    assert done.status == 0, done.error
    return folder
