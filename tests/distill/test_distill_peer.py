"""Firefox's engine runs the export, and its pipeline's aligner finds the same links."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
import sentencepiece
from support.program import ROOT, lines_of, text_of
from support.training import flags

pytestmark = pytest.mark.peer


def bergamot(folder, lines):
    python = Path(sys.prefix) / "bergamot/bin/python"
    if not python.exists():
        pytest.skip(f"there is no {python}; `make test-peers` installs it")
    command = [python, ROOT / "tests/support/bergamot_translate.py", folder / "firefox/config.yml"]
    return lines_of(subprocess.run(command, input=text_of(lines), stdout=subprocess.PIPE, check=True).stdout)


def test_bergamot_translates_as_tolka_does(tolka, toy, distilled):
    sources = lines_of((toy / "test.en").read_bytes())
    assert bergamot(distilled, sources) == tolka.translate_raw(distilled, sources).lines


def test_bergamot_places_tags_by_the_guided_head(distilled):
    found = bergamot(distilled, ["the <b>red</b> cat sees one <i>old</i> dog"])
    assert found == ["el gato <b>rojo</b> ve un perro <i>viejo</i>"]


def test_links_agree_with_eflomal(tolka, shared, tmp_path):
    eflomal = pytest.importorskip("eflomal")
    vocabulary = shared / "models/multi30k-en-de/source.spm"
    files = [shared / f"data/multi30k/train.{language}.gz" for language in ("en", "de")]
    options = flags(source=files[0], target=files[1], vocabulary=vocabulary)
    assert tolka.run("stage", "align", "-o", tmp_path, *options).status == 0
    cutter = sentencepiece.SentencePieceProcessor(str(vocabulary))
    sides = [cutter.encode(lines_of(gzip.decompress(file.read_bytes()))) for file in files]
    eflomal.Aligner().align(
        *([" ".join(map(str, tokens)) for tokens in side] for side in sides),
        str(tmp_path / "forward"),
        str(tmp_path / "reverse"),
    )
    own, forward, reverse = (
        {
            (row, link)
            for row, line in enumerate((tmp_path / name).read_text().split("\n"))
            for link in line.split()
        }
        for name in ("alignments.txt", "forward", "reverse")
    )
    # As the alignment error rate has it: links of both directions are sure, and those of either are possible.
    precision = len(own & (forward | reverse)) / len(own)
    recall = len(own & forward & reverse) / len(forward & reverse)
    print(f"precision {precision:.3f}, recall {recall:.3f}")
    assert precision > 0.9 and recall > 0.9
