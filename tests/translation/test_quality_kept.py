"""What the pipeline gains and costs with real models, and that nothing is lost on the way."""

import random
import re

import pytest
import sacrebleu
from support import fronts
from support.program import SANITIZED, lines_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer, and no new code is run")

KEPT = [
    "{name}", "{{user}}", "{0}", "%s", "%2$d", "%(total)d", "${HOME}", "https://example.org/a?b=1&lang=en",
    "anna@example.org", "C:\\Users\\Public", "~/backup", "`make test`", "max_length", "🐕", "👨‍👩‍👧",
    "½", "m²", "µg", "≤", "₹300", "Łódź", "東京", "שלום", "Ελλάδα", "İzmir",
]  # fmt: skip


@pytest.fixture
def command(tolka, models, tmp_path):
    return fronts.Command(tolka, models, tmp_path)


def read_pairs(shared, stem, count):
    return [lines_of((shared / "data" / f"{stem}.{side}").read_bytes())[:count] for side in ("en", "de")]


def in_fours(lines):
    return [" ".join(lines[i : i + 4]) for i in range(0, len(lines), 4)]


def bleu(lines, references):
    return sacrebleu.corpus_bleu(lines, [references]).score


@pytest.mark.parametrize(
    ("model", "stem", "count"), [("t5", "wmt/newstest2014", 400), ("small", "multi30k/test2016", 1000)]
)
def test_clean_sentences_lose_nothing_and_paragraphs_gain(tolka, models, command, shared, model, stem, count):
    sources, references = read_pairs(shared, stem, count)
    raw = tolka.translate(models[model], sources, "--to", "de", "--raw").lines
    alone = command.translate(model, "\n".join(sources))
    joined = command.translate(model, "\n".join(in_fours(sources))).text.split("\n")
    scores = (
        bleu(raw, references),
        bleu(alone.text.split("\n"), references),
        bleu(joined, in_fours(references)),
    )
    flagged = len({line for line, _ in alone.reasons})
    print("BLEU raw {:.2f}, alone {:.2f}, joined {:.2f};".format(*scores), f"{flagged} of {count} flagged")
    assert scores[1] >= scores[0] - 0.2
    assert scores[2] >= 0.97 * scores[1]
    assert flagged < 0.05 * count


@pytest.mark.parametrize("model", ["t5", "small"])
def test_random_protected_spans_and_foreign_words_all_come_back(command, shared, model):
    chance = random.Random(3)
    sources = []
    for line in read_pairs(shared, "multi30k/val", 120)[0]:
        words = line.split()
        for span in chance.choices(KEPT, k=chance.randint(1, 4)):
            at = chance.randrange(len(words))
            words[at : at + chance.randint(0, 1)] = [span]
        sources.append(" ".join(words))
    results = command.translate(model, "\n".join(sources)).text.split("\n")
    for source, result in zip(sources, results, strict=True):
        assert [result.count(span) for span in KEPT] == [source.count(span) for span in KEPT], (
            source,
            result,
        )
        assert not re.search(r"X\d", result), (source, result)
