"""xlm-roberta-base under random heads, against unbabel-comet, and a small mT5 against transformers."""

import itertools

import numpy as np
import pytest
from support import families
from support.learned_metrics import COMETS, ask_comet, ask_metricx, line_scores, write_metricx
from support.program import lines_of

pytestmark = pytest.mark.peer


@pytest.fixture(scope="module")
def lines(shared):
    texts = [lines_of(file.read_bytes()) for file in sorted((shared / "data/multilingual").glob("*.txt"))]
    triples = [(a[3].strip(), b[3].strip(), b[4].strip()) for a, b in itertools.pairwise(texts)]
    return [
        *triples,
        ("Nothing came.", "", "Nichts kam."),
        tuple(" ".join(text * 2).strip() for text in texts[4:7]),
    ]


@pytest.mark.parametrize("name", COMETS)
def test_comet_scores_as_its_package_does(tolka, lines, tmp_path, name):
    kind, settings = COMETS[name]
    settings = settings | {"pretrained_model": "FacebookAI/xlm-roberta-base"}
    expected = ask_comet(tmp_path / name, lines, kind, settings, batch_size=2)["scores"]
    found = line_scores(tolka, tmp_path / name, lines, tmp_path, "--device", "cpu")
    print(f"{name}: at most {np.abs(np.subtract(found, expected)).max():.1e} apart")
    assert found == pytest.approx(expected, abs=1e-4)
    (tmp_path / name / "checkpoints/model.ckpt").unlink()


@pytest.mark.parametrize("parts", [2, 3])
def test_metricx_scores_as_transformers_does(tolka, lines, tmp_path, parts):
    model, own = write_metricx(tmp_path / "model"), [line[:parts] for line in lines]
    found = line_scores(tolka, model, own, tmp_path, *families.EXACT)
    assert found == pytest.approx(ask_metricx(model, own), abs=1e-4) and len(set(found)) > 10
