"""Real files through real models, read back by other programs."""

import shutil
import subprocess
from pathlib import Path

import polib
import pytest
from markdown_it import MarkdownIt
from support.program import ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer, and no new code is run")


def outline(markdown):
    """The blocks in their order, with code as it is, and for each the links and the code within it."""
    found = []
    for token in MarkdownIt("commonmark").enable("table").parse(markdown):
        kept = [
            child for child in token.children or [] if child.type in ("link_open", "image", "code_inline")
        ]
        inner = [
            (child.type, child.attrGet("href") or child.attrGet("src") or child.content) for child in kept
        ]
        found.append((token.type, token.content if token.type in ("fence", "code_block") else sorted(inner)))
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/translating.md", "docs/serving.md", "docs/building.md"])
def test_this_manual_keeps_its_code_tables_and_links(tolka, models, page):
    done = tolka.run("translate", "-m", models["small"], "--beam", 1, "-i", ROOT / page)
    assert done.status == 0, done.error
    assert outline(done.output.decode()) == outline((ROOT / page).read_text())
    assert done.output.decode().count(" the ") < (ROOT / page).read_text().count(" the ") / 2


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("name", ["grep", "sed", "diffutils"])
def test_an_emptied_catalogue_passes_msgfmt(tolka, models, tmp_path, name):
    compiled = Path(f"/usr/share/locale/de/LC_MESSAGES/{name}.mo")
    if not compiled.exists():
        pytest.skip(f"needs {compiled}")
    template = polib.POFile()
    for message in polib.mofile(str(compiled)):
        flags = ["c-format"] if "%" in message.msgid and "  -" not in message.msgid else []
        forms = {0: "", 1: ""} if message.msgid_plural else {}
        fields = {"msgid": message.msgid, "msgid_plural": message.msgid_plural, "msgctxt": message.msgctxt}
        template.append(polib.POEntry(**fields, msgstr_plural=forms, flags=flags))
    template.save(tmp_path / "a.pot")
    flags = ["--beam", 1, "--to", "de", "-i", tmp_path / "a.pot", "-o", tmp_path / "de.po"]
    assert tolka.run("translate", "-m", models["small"], *flags).status == 0
    subprocess.run(
        ["msgfmt", "--check-format", "--use-fuzzy", "-o", tmp_path / "de.mo", tmp_path / "de.po"], check=True
    )
    assert len(polib.mofile(str(tmp_path / "de.mo"))) >= 0.95 * len(template)
