import os
import shutil
from pathlib import Path

import pytest
from support import models
from support.program import ROOT, Tolka


@pytest.fixture(scope="session")
def tolka(tmp_path_factory):
    program = Path(os.environ.get("TOLKA_BIN", ROOT / "build/bin/tolka"))
    return Tolka(program, cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def copier(tmp_path_factory):
    return models.write_copier(tmp_path_factory.mktemp("copier"))


@pytest.fixture(scope="session")
def reverse(tmp_path_factory):
    """A copier that is said to translate from French into English."""
    folder = models.write_copier(tmp_path_factory.mktemp("reverse"))
    models.edit_json(folder / "tokenizer_config.json", source_lang="fr", target_lang="en")
    return folder


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("TOLKA_SHARED", ROOT.parent / "shared"))
    if not (folder / "models").is_dir():
        pytest.skip(f"the real model and data are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def gpu_problem(tolka, copier):
    """Why there is no GPU, or None."""
    done = tolka.run("translate", "-m", copier, "--device", "cuda")
    return done.error if "NVIDIA driver" in done.error else None


@pytest.fixture(params=["cpu", "cuda"])
def device(request, gpu_problem):
    if request.param == "cuda" and gpu_problem:
        pytest.skip(gpu_problem.strip())
    return request.param


@pytest.fixture(scope="session")
def has_cld2(tolka, copier, reverse):
    both = (f"--model=en-de={copier}", f"--model=fr-en={reverse}")
    return "no CLD2" not in tolka.run("translate", *both, "--from=auto", "--to=de", text=b"Oui\n").error


@pytest.fixture(scope="session")
def detects(has_cld2):
    if not has_cld2:
        pytest.skip("this build has no CLD2")


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if None in programs:
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    # No name resolves, so the page has to do without a network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):  # fmt: skip
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver
