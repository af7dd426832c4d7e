import json
import subprocess

import pytest
from support.program import PATIENCE, Done


@pytest.fixture
def rewrite(tolka, tmp_path):
    """Runs a file's contents through its format with no model. See rewrite_document.cc for the modes."""

    def run(name, contents, mode="capitals", target="de", encoding=""):
        file = tmp_path / name
        file.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        command = [tolka.program.with_name("rewrite_document"), file, target, str(mode), encoding]
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
        return Done(done.returncode, done.stdout, done.stderr.decode(errors="replace"))

    return run


@pytest.fixture
def passages(rewrite):
    """The texts that a translator would get."""

    def run(name, contents, **options):
        done = rewrite(name, contents, "list", **options)
        assert done.status == 0, done.error
        return [passage["text"] for passage in json.loads(done.output)]

    return run
