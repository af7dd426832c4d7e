"""tolka evaluate, against sacrebleu."""

import gzip
import json
import random
import string

import pytest
import sacrebleu
from support.program import lines_of, text_of

FRAGMENTS = [
    *string.punctuation, *"..,,--0011", *" " * 20, *"\t\v\f\x1c\x1f\x85\xa0\u2003\u2028\u3000\u200b\u180e",
    "the", "The", "cat", "über", "u\u0308", "日本語", "٣", "🙂", "„", "…",
    "&amp;", "&quot;", "&lt;", "&gt;", "lt;", "quot;", "<skipped>",
]  # fmt: skip


@pytest.fixture
def evaluate(tolka, tmp_path):
    def run(hypotheses, references, *flags):
        for index, lines in enumerate(references):
            path = tmp_path / f"reference{index}.txt"
            path.write_bytes(text_of(lines))
            flags += ("--reference", path)
        return tolka.run("evaluate", *flags, text=text_of(hypotheses))

    return run


def assert_agrees(evaluate, hypotheses, references):
    [line] = evaluate(hypotheses, references, "--json").lines
    ours = json.loads(line)
    bleu = sacrebleu.corpus_bleu(hypotheses, references)
    assert ours.pop("precisions") == pytest.approx(bleu.precisions, abs=1e-4)  # Four decimals are printed.
    expected = {
        "bleu": bleu.score,
        "chrf": sacrebleu.corpus_chrf(hypotheses, references).score,
        "lines": len(hypotheses),
        "brevity_penalty": bleu.bp,
        "hypothesis_words": bleu.sys_len,
        "reference_words": bleu.ref_len,
    }
    assert ours == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("references", [1, 3])
def test_awkward_text_scores_as_in_sacrebleu(evaluate, references):
    rng = random.Random(references)
    lines = [rng.choices(FRAGMENTS, k=rng.choice([0, 1, 3, 10, 40])) for _ in range(600)]

    def vary(line):
        return "".join(part if rng.random() < 0.8 else rng.choice(["", *FRAGMENTS[:60]]) for part in line)

    sides = [[vary(line) for line in lines] for _ in range(1 + references)]
    assert_agrees(evaluate, sides[0], sides[1:])


@pytest.mark.parametrize(
    ("hypothesis", "references"),
    [
        ("a b c d e", ["a b c d e"]),
        ("a x b y c", ["a b c d e f g"]),
        ("a b", ["a b"]),
        ("v w x y", ["a b c d"]),
        ("", ["a b c d"]),
        ("a b c d", [""]),
        ("", [""]),
        ("a a a a a", ["a a b c d e", "a a a b"]),
        ("a..1 1..a 1,000.5 2-3 ...", ["a . .1 1 . . a 1,000.5 2 - 3 . . ."]),
    ],
)
def test_corner_cases_score_as_in_sacrebleu(evaluate, hypothesis, references):
    assert_agrees(evaluate, [hypothesis], [[line] for line in references])


def test_real_text_scores_as_in_sacrebleu(evaluate, shared):
    files = sorted((shared / "data/multilingual").glob("*.txt"))
    references = [line for file in files for line in lines_of(file.read_bytes())[:20]]
    rng = random.Random(1)
    hypotheses = ["".join(c for c in line if rng.random() < 0.97) for line in references]
    assert_agrees(evaluate, hypotheses, [references])


def test_files_are_read_as_for_translation(tolka, tmp_path):
    text = "Grüße aus dem schönen Köln\r\n"
    (tmp_path / "out.gz").write_bytes(gzip.compress(text.encode("latin-1")))
    (tmp_path / "reference").write_bytes(text.encode("utf-16"))
    command = ("evaluate", "-i", tmp_path / "out.gz", "--reference", tmp_path / "reference")
    assert tolka.run(*command).failed("out.gz", "line 1", "--encoding")
    assert tolka.run(*command, "--encoding", "latin1").lines == ["BLEU 100.00", "chrF 100.00"]


def test_unequal_counts_are_refused_with_both(evaluate):
    assert evaluate(["a"] * 7, [["a"] * 7, ["a"] * 3]).failed("has 7 lines", "reference1.txt has 3")
    assert evaluate(["a"] * 2, [["a"] * 9]).failed("has 2 lines", "reference0.txt has 9")


def test_what_cannot_be_scored_is_refused(evaluate, tmp_path):
    assert evaluate([], [[]]).failed("empty")
    assert evaluate(["a"], [], "--reference", tmp_path / "absent").failed("absent")
    assert evaluate(["a"], []).failed("--reference", status=2)
    assert evaluate(["a"], [], "--reference", "-").failed("standard input", status=2)
