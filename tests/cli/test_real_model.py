"""The one check of a published model that needs neither a peer nor the shared folder."""

import pytest

MODEL = "google-t5/t5-small"


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_t5_small_gives_the_translation_that_transformers_documents(tolka, device, precision):
    flags = ("--from", "en", "--to", "de", "--device", device, "--precision", precision)
    done = tolka.run("translate", "-m", MODEL, *flags, text=b"The house is wonderful.\n")
    if done.status != 0 and ("cannot reach" in done.error or "OFFLINE" in done.error):
        pytest.skip(f"cannot download {MODEL}: {done.error}")
    assert done.lines == ["Das Haus ist wunderbar."]
