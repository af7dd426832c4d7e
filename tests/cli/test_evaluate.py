"""tolka evaluate, against sacrebleu."""

import gzip
import json
import random
import re
import string

import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest
from sacrebleu.tokenizers import tokenizer_spm
from support.program import lines_of, text_of

FRAGMENTS = [
    *string.punctuation, *"..,,--0011", *" " * 20, *"\t\v\f\x1c\x1f\x85\xa0\u2003\u2028\u3000\u200b\u180e",
    "the", "The", "cat", "über", "u\u0308", "日本語", "٣", "🙂", "„", "…",
    "&amp;", "&quot;", "&lt;", "&gt;", "lt;", "quot;", "<skipped>",
    "ΟΔΟΣ", "οδος", "Σ", "İ", "i̇", "'s", "€", "½", "—", "。", "𠀀", "かな",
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


PEERS = {
    "chrf": CHRF(),
    "chrf++": CHRF(word_order=2),
    "ter": TER(),
    "ter-asian": TER(normalized=True, asian_support=True),
}


def assert_agrees(evaluate, hypotheses, references):
    [line] = evaluate(hypotheses, references, "--json", "--tokenize", "13a", "--metric", "bleu", *PEERS).lines
    ours = json.loads(line)
    peers = PEERS | {"bleu": BLEU()}
    bleu = peers["bleu"].corpus_score(hypotheses, references)
    assert ours.pop("precisions") == pytest.approx(bleu.precisions, abs=1e-4)  # Four decimals are printed.
    expected = {name: peer.corpus_score(hypotheses, references).score for name, peer in peers.items()} | {
        "lines": len(hypotheses),
        "brevity_penalty": bleu.bp,
        "hypothesis_words": bleu.sys_len,
        "reference_words": bleu.ref_len,
    }
    for name, signature in ours.pop("signatures").items():
        assert signature.split("|")[:-1] == str(peers[name].get_signature()).split("|")[:-1]
    assert ours == pytest.approx(expected, abs=1e-4)
    for name in ("intl", "zh", "char", "none"):
        [line] = evaluate(hypotheses, references, "--json", "--tokenize", name).lines
        theirs = BLEU(tokenize=name).corpus_score(hypotheses, references)
        found = json.loads(line)
        assert (found["bleu"], found["hypothesis_words"]) == pytest.approx(
            (theirs.score, theirs.sys_len), abs=1e-4
        )


def damaged(lines, seed, share=0.03):
    """Characters are lost, and a stretch of each line moves."""
    rng = random.Random(seed)

    def damage(line):
        a, b, c = sorted(rng.choices(range(len(line) + 1), k=3))
        return "".join(
            letter for letter in line[:a] + line[b:c] + line[a:b] + line[c:] if rng.random() > share
        )

    return [damage(line) for line in lines]


def written(folder, **files):
    for name, lines in files.items():
        (folder / name).write_bytes(text_of(lines))
    return [folder / name for name in files]


def sentences(count, seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdeäß", k=rng.randint(1, 7))) for _ in range(60)]
    return [" ".join(rng.choices(words, k=rng.randint(2, 16))) + "." for _ in range(count)]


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


def test_real_text_scores_as_in_sacrebleu(evaluate, shared, subtests):
    for file in sorted((shared / "data/multilingual").glob("*.txt")):
        references = lines_of(file.read_bytes())
        with subtests.test(file.stem):
            assert_agrees(evaluate, damaged(references, 1), [references])


def test_ter_keeps_to_the_band_and_the_tries_of_sacrebleu(evaluate, tmp_path):
    rng = random.Random(3)
    lengths = [(2, 130), (130, 2), (70, 20), (20, 70), (45, 45), (60, 64), (1, 1), (0, 3), (3, 0)]
    pairs = [
        [" ".join(rng.choices("abcdefgh"[:kinds], k=length)) for length in pair]
        for pair in lengths
        for kinds in (3, 8)
    ]
    hypotheses, references = zip(*pairs, strict=True)
    assert evaluate(hypotheses, [references], "--metric", "ter", "--line-scores", tmp_path / "lines").lines
    found = [float(row.split("\t")[2]) for row in lines_of((tmp_path / "lines").read_bytes())[1:]]
    assert found == pytest.approx([TER().sentence_score(a, [b]).score for a, b in pairs], abs=1e-5)


def test_sentencepiece_cuts_as_in_sacrebleu(evaluate, shared, monkeypatch):
    model = shared / "models/multi30k-en-de/target.spm"
    monkeypatch.setitem(tokenizer_spm.SPM_MODELS["flores200"], "url", str(model))
    monkeypatch.setattr(tokenizer_spm.os.path, "join", lambda *_: str(model))
    peer = BLEU(tokenize="flores200")
    monkeypatch.undo()
    for file in sorted((shared / "data/multilingual").glob("*.txt")):
        references = lines_of(file.read_bytes())
        hypotheses = damaged(references, 2)
        found = json.loads(evaluate(hypotheses, [references], "--json", "--tokenize", model).lines[0])
        assert found["bleu"] == pytest.approx(peer.corpus_score(hypotheses, [references]).score, abs=1e-4)
    assert "tok:spm-target" in found["signatures"]["bleu"]


def test_the_tokenizer_follows_the_script_or_the_language(evaluate, shared):
    def tokenizer(lines, *flags):
        return re.search(r"tok:(\w+)", evaluate(lines, [lines], *flags).lines[0])[1]

    unusual = {"zh": "zh", "ja": "char", "ko": "char", "th": "char", "km": "char"}
    for file in (shared / "data/multilingual").glob("*.txt"):
        assert tokenizer(lines_of(file.read_bytes())) == unusual.get(file.stem, "13a")
        assert tokenizer(["a"], "--to", file.stem) == unusual.get(file.stem, "13a")
    assert [tokenizer(["猫"], "--to", code) for code in ("zho_Hant", "yue", "ja-Latn", "qqq")] == [
        "zh",
        "zh",
        "13a",
        "zh",
    ]
    assert tokenizer(["请先运行 make install，然后重新启动 server。"]) == "zh"


def test_chinese_gets_its_bleu_by_default(tolka, shared):
    files = ("-i", shared / "cases/zh.hyp", "--reference", shared / "cases/zh.ref")
    assert json.loads(tolka.run("evaluate", *files, "--json").lines[0])["bleu"] == pytest.approx(
        87.5, abs=0.05
    )
    assert "ter-asian" in tolka.run("evaluate", *files, "--metric", "ter").error


def test_each_line_has_its_own_scores(tolka, tmp_path):
    references = [*sentences(30, 1), "a b", ""]
    systems = {"a": damaged(references, 1), "=b": damaged(references, 2, 0.2)}
    written(tmp_path, **systems, reference=references)
    flags = ("--reference", "reference", "--line-scores", "lines", "--metric", "BLEU", "chrf++")
    assert tolka.run("evaluate", *systems, *flags, cwd=tmp_path).lines
    header, *rows = (row.split("\t") for row in lines_of((tmp_path / "lines").read_bytes()))
    assert header == ["line", "system", "BLEU", "chrf++"] and len(rows) == 64
    for number, name, *scores in rows:
        line, reference = systems[name.lstrip("'")][int(number) - 1], [references[int(number) - 1]]
        expected = [
            peer.sentence_score(line, reference).score
            for peer in (BLEU(effective_order=True), PEERS["chrf++"])
        ]
        assert name in ("a", "'=b") and list(map(float, scores)) == pytest.approx(expected, abs=1e-5)


def test_intervals_and_p_values_agree_with_sacrebleus_bootstrap(tolka, tmp_path):
    references = sentences(150, 2)
    systems = {
        f"s{seed}": damaged(references, seed, share) for seed, share in enumerate((0.03, 0.03, 0.036, 0.1))
    }
    *inputs, reference = written(tmp_path, **systems, reference=references)
    count = 4000
    flags = ("--reference", reference, "--json", "--resamples", count, "--metric", "bleu", "chrf", "ter")
    *ours, same = json.loads(tolka.run("evaluate", "-i", *inputs, inputs[0], *flags).lines[0])["systems"]
    peers = {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}
    _, table = PairedTest(list(systems.items()), peers, [references], "bs", count)()
    for key, column in zip(peers, ("BLEU", "chrF2", "TER"), strict=True):
        for found, theirs in zip(ours, table[column], strict=True):
            low, high = found["intervals"][key]
            assert (high - low) / 2 == pytest.approx(theirs.ci, rel=0.08)
            if theirs.p_value is not None:
                error = (2 * theirs.p_value * (1 - theirs.p_value) / count) ** 0.5
                assert found["p_values"][key] == pytest.approx(theirs.p_value, abs=4 * error + 1 / count)
    assert "p_values" not in ours[0] and set(same["p_values"].values()) == {1}
    assert min(ours[1]["p_values"].values()) > 0.05 > max(ours[3]["p_values"].values())


def test_the_report_marks_differences_and_keeps_markup_as_text(tolka, browser, tmp_path):
    markup = "<img src=x onerror=\"document.title='broken'\"> & <b>bold</b> </p><script>"
    same = sentences(80, 3)
    systems = {
        "old <i>": ["Der Hund bellt sehr laut.", markup, *same],
        "new": ["Die Katze bellt laut.", "", *same],
    }
    written(tmp_path, **systems, reference=systems["old <i>"], source=["The dog barks.", markup, *same])
    flags = ("--reference", "reference", "--source", "source", "--report", "report.html")
    assert tolka.run("evaluate", *systems, *flags, cwd=tmp_path).lines[1].split()[:3] == [
        "old",
        "<i>",
        "100.00",
    ]
    browser.get((tmp_path / "report.html").as_uri())

    def texts(selector):
        return [element.text for element in browser.find_elements("css selector", selector)]

    assert browser.title == "Evaluation report" and texts("img, script, i, link") == []
    assert texts("td")[:2] == ["old <i>", "100.00 ± 0.00"] and len(texts("svg circle")) == 4
    assert texts("h3") == ["Line 2", "Line 1"]
    assert texts("article:first-of-type p") == [markup, markup, markup, ""]
    assert texts("article:last-of-type mark") == ["Der Hund", "sehr", "Die Katze"]
    assert browser.get_log("browser") == []


def test_a_very_long_line_is_scored_or_refused(evaluate):
    line = " ".join(sentences(40000, 4))
    assert [row.split()[1] for row in evaluate([line], [[line]]).lines] == ["100.00", "100.00"]
    assert evaluate(["a", line], [["a", "b"]], "--metric", "ter").failed("line 2", "at most 10000")


def test_files_are_read_as_for_translation(tolka, tmp_path):
    text = "Grüße aus dem schönen Köln\r\n"
    (tmp_path / "out.gz").write_bytes(gzip.compress(text.encode("latin-1")))
    (tmp_path / "reference").write_bytes(text.encode("utf-16"))
    command = ("evaluate", "-i", tmp_path / "out.gz", "--reference", tmp_path / "reference")
    assert tolka.run(*command).failed("out.gz", "line 1", "--encoding")
    lines = tolka.run(*command, "--encoding", "latin1").lines
    assert [line.split()[:2] for line in lines] == [["BLEU", "100.00"], ["chrF", "100.00"]]


def test_unequal_counts_are_refused_with_both(evaluate):
    assert evaluate(["a"] * 7, [["a"] * 7, ["a"] * 3]).failed("has 7 lines", "reference1.txt has 3")
    assert evaluate(["a"] * 2, [["a"] * 9]).failed("reference0.txt has 9 lines", "has 2")
    assert evaluate(["a", "", "b"], [["a"]]).failed("has 3 lines")
    assert (
        evaluate(["a b c d", "", " "], [["a b c d", ""]]).lines == evaluate(["a b c d"], [["a b c d"]]).lines
    )


def test_decomposed_accents_on_one_side_get_a_warning(evaluate):
    assert "NFC" in evaluate(["u\u0308ber"], [["über"]]).error
    assert evaluate(["u\u0308ber"], [["u\u0308ber"]]).error == evaluate(["über"], [["über"]]).error == ""


def test_what_cannot_be_scored_is_refused(evaluate, tmp_path):
    assert evaluate([], [[]]).failed("empty")
    assert evaluate(["a"], [], "--reference", tmp_path / "absent").failed("absent")
    assert evaluate(["a"], []).failed("--reference", status=2)
    assert evaluate(["a"], [], "--reference", "-").failed("standard input", status=2)
    assert evaluate(["a"], [], "--metric", "ter").failed("TER needs references", status=2)
    for flags, word in {
        ("--metric", "comet"): "wmt22-comet-da",
        ("--metric", "bleu", "BLEU"): "twice",
        ("--tokenize", "ja-mecab"): "char",
        ("--tokenize", "zh", "--metric", "ter"): "for BLEU",
        ("--resamples", "-1"): "resamples",
    }.items():
        assert evaluate(["a"], [["a"]], *flags).failed(word, status=2)
    assert evaluate(["a"], [["a"]], "--report", tmp_path / "reference0.txt").failed("also an input")
    assert evaluate(["a"], [["a"]], "--report", tmp_path / "x", "--line-scores", tmp_path / "x").failed()
