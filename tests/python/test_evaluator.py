import json

import pytest
import sacrebleu
from support.learned_metrics import LINES, SAMPLES, copy_metric
from support.package import import_package

package = import_package()

REFERENCES = ["Der Hund bellt sehr laut.", "Die Katze schläft auf dem Sofa."] * 20
OUTPUTS = ["Der Hund bellt laut.", "Eine Katze schläft auf dem Sofa."] * 20


def test_scores_are_sacrebleus():
    scores = package.Evaluator(["bleu", "ter"]).evaluate(iter(OUTPUTS), REFERENCES)
    assert scores["bleu"].score == pytest.approx(sacrebleu.corpus_bleu(OUTPUTS, [REFERENCES]).score)
    assert scores["ter"].lines[:2] == pytest.approx([20, 100 / 6]) and scores["ter"].lower_is_better
    assert scores["bleu"].interval is None and "tok:13a" in scores["bleu"].signature
    both = package.Evaluator().evaluate(OUTPUTS, [REFERENCES, OUTPUTS], target_language="ja")["bleu"]
    assert both.score == pytest.approx(100) and both.signature.startswith(
        "nrefs:2|case:mixed|eff:no|tok:char"
    )


def test_systems_are_compared():
    found = package.Evaluator("chrf").compare({"old": OUTPUTS, "<new>": REFERENCES}, REFERENCES)
    old, new = (scores["chrf"] for scores in found.scores.values())
    assert old.p_value is None and old.interval[0] < old.score < old.interval[1]
    assert new.p_value < 0.01 and "&lt;new&gt;" in found.report


def test_a_learned_metric_scores_and_reranks(copier, tmp_path, device):
    metric = copy_metric("kiwi", tmp_path)
    options = {"device": device, "precision": "float32"}
    evaluator = package.Evaluator(metric, **options)
    sources, outputs, _ = zip(*LINES, strict=True)
    with pytest.warns(UserWarning, match="line 4 is too long"):
        [score] = evaluator.evaluate(outputs, sources=sources).values()
    assert score.lines == pytest.approx(json.loads((SAMPLES / "expected.json").read_text())["kiwi"], abs=2e-5)
    translator = package.Translator(copier, rerank=metric, **options)
    ratings = translator.translate("The cat sat.\nThen more.", candidates=3).ratings
    [score] = evaluator.evaluate(
        [r.translation for r in ratings], sources=[r.source for r in ratings]
    ).values()
    assert [r.line for r in ratings] == [1, 2] and [r.score for r in ratings] == pytest.approx(
        score.lines, abs=1e-5
    )
    assert len(translator.translate_document("<p>One. Two.</p>", "html").ratings) == 2


def test_mistakes_are_named():
    evaluator = package.Evaluator()
    with pytest.raises(package.OptionError, match="40 translations, but 1 references"):
        evaluator.evaluate(OUTPUTS, ["a"])
    with pytest.raises(package.OptionError, match="needs references"):
        evaluator.evaluate(OUTPUTS)
    with pytest.raises(package.Error, match="empty"):
        evaluator.evaluate([], [[]])
    with pytest.raises(TypeError, match="tokenizer"):
        evaluator.evaluate(OUTPUTS, REFERENCES, tokenizer="zh")
