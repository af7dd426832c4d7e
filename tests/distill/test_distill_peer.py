"""Firefox's engine runs the export, and its pipeline's aligner finds the same links."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
from support.peer_files import load_npz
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


def test_bergamot_runs_what_mozillas_quantising_step_makes(tolka, shared, tmp_path):
    sacrebleu = pytest.importorskip("sacrebleu")
    folder, data = tmp_path / "firefox", shared / "data/multi30k"
    model = ["-m", shared / "models/multi30k-en-de", "--format", "marian", "--approximate"]
    assert tolka.run("convert", *model, "-o", folder).status == 0
    sources, references = (lines_of((data / f"val.{side}").read_bytes())[:300] for side in ("en", "de"))
    options = ["-c", "decoder.yml", "-b", 1, "--quiet", "--dump-quantmult"]
    done = tolka.run("marian-decoder", *options, text=text_of(sources), cwd=folder)
    peaks = {}
    for words in map(str.split, done.error.splitlines()):
        peaks.setdefault(words[1].removeprefix("F0::"), []).append(float(words[-1]))
    alphas = {name: np.float32([127 / (np.mean(each) + 1.1 * np.std(each))]) for name, each in peaks.items()}
    alphas["none_QuantMultA"] = alphas["Wemb_QuantMultA"]
    np.savez(folder / "alphas.npz", **load_npz(folder / "model.npz"), **alphas)
    assert tolka.run("marian-conv", "-f", "alphas.npz", "-g", "intgemm8", cwd=folder).status == 0
    (folder / "config.yml").write_text(
        "relative-paths: true\nmodels: [model.bin]\nvocabs: [source.spm, source.spm]\nbeam-size: 1\n"
        "max-length-break: 128\nmini-batch-words: 1024\nskip-cost: true\nalignment: soft\n"
        "gemm-precision: int8shiftAlphaAll\nssplit-mode: sentence\n"
    )
    before, after = (
        sacrebleu.corpus_chrf(lines, [references]).score
        for lines in (done.lines, bergamot(tmp_path, sources))
    )
    assert after == pytest.approx(before, abs=1)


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
