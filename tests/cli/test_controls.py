"""The flags that steer a search, or that ask for more than its best text."""

import json
import re
import shutil
from collections import Counter, defaultdict

import pytest
import sacrebleu
from support.models import RECITAL, write_random_t5, write_reciter
from support.program import SANITIZED, lines_of, text_of


@pytest.fixture
def translate(tolka, device):
    return lambda model, lines, *flags: tolka.translate(
        model, lines, "--device", device, "--precision", "float32", *flags
    )


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return write_random_t5(tmp_path_factory.mktemp("t5"))


def lists_of(done):
    return [json.loads(line) for line in done.lines]


def test_tokens_have_scores_and_alignments(translate, copier):
    [[best]] = lists_of(translate(copier, ["ab. Cd"], "--alignments", "--raw"))
    assert best["tokens"] == best["source_tokens"] == [*"▁ab.▁Cd", "</s>"]
    assert sum(best["token_scores"]) == pytest.approx(best["log_probability"], abs=1e-4)
    assert best["alignment"] == list(range(8))
    [[parts]] = lists_of(translate(copier, ["Abc. De"], "--alignments"))
    assert parts["alignment"] == list(range(10))


def test_an_n_best_list_is_ranked_and_starts_with_the_translation(translate, t5):
    flags = ["--beam", 5, "--max-length", 8]
    [hypotheses] = lists_of(translate(t5, ["abc"], "--n-best", 5, "--token-scores", *flags))
    assert len({tuple(hypothesis["tokens"]) for hypothesis in hypotheses}) == 5
    assert sorted(hypotheses, key=lambda hypothesis: -hypothesis["score"]) == hypotheses
    assert translate(t5, ["abc"], *flags).lines == [hypotheses[0]["text"]]


def test_prefixes_start_their_lines(translate, copier, tmp_path):
    assert translate(copier, ["abcd", "efgh"], "--prefix", "xy").lines == ["xycd", "xygh"]
    (tmp_path / "prefixes").write_text("x\n\nxyz\n")
    flags = ["--prefixes", tmp_path / "prefixes"]
    assert translate(copier, ["abcd"] * 3, *flags).lines == ["xbcd", "abcd", "xyzd"]
    assert translate(copier, ["abcd"] * 4, *flags).failed("prefixes", "3 lines")


def test_alternatives_differ_after_the_prefix(translate, copier):
    [found] = lists_of(translate(copier, ["abcd"], "--prefix", "x", "--alternatives", 4, "--token-scores"))
    assert found[0]["text"] == "xbcd"
    assert len({alternative["tokens"][2] for alternative in found}) == 4
    assert all(alternative["tokens"][3:] == ["c", "d", "</s>"] for alternative in found)


def test_what_is_suppressed_or_repeated_is_left_out(translate, copier):
    [line] = translate(copier, ["a b c"], "--suppress", "b", "--beam", 1).lines
    assert line.startswith("a ") and "b" not in line
    [line] = translate(copier, ["abcabc"], "--no-repeat-ngram", 2, "--beam", 1).lines
    assert line.startswith("abca") and line.count("ab") == 1


def test_a_seed_repeats_samples_but_equal_lines_differ(translate, t5):
    def sample(seed):
        return translate(t5, ["a"] * 3, "--seed", seed, "--min-length", 12, "--max-length", 12).lines

    assert sample(1) == sample(1) != sample(100)
    assert len(set(sample(1))) == 3


def test_a_shortlist_bounds_the_tokens(translate, copier, tmp_path):
    (tmp_path / "vmap.txt").write_text("\t▁\na\ta\nb\tx\n")
    first, second = translate(copier, ["aa", "aba"], "--shortlist", tmp_path / "vmap.txt").lines
    assert first == "aa" and "b" not in second
    assert translate(copier, ["a"], "--shortlist", tmp_path / "absent").failed("absent")


def test_an_ensembles_score_is_the_weighted_sum(tolka, t5, device, tmp_path):
    other = write_random_t5(tmp_path, deviation=0.2)
    (tmp_path / "target").write_text("xyz\n")

    def score(model, *flags):
        flags = ["--target", tmp_path / "target", "--device", device, "--precision", "float32", *flags]
        return float(tolka.run("score", "-m", model, "--source", "-", *flags, text=b"abc\n").lines[0])

    expected = 0.25 * score(t5) + 2 * score(other)
    assert score(t5, "--ensemble", other, "--weights", 0.25, 2) == pytest.approx(expected, abs=1e-3)


def test_an_ensemble_needs_one_vocabulary(translate, t5, copier, tmp_path):
    twin = shutil.copytree(copier, tmp_path / "twin")
    assert translate(copier, ["abc"], "--ensemble", twin).lines == ["abc"]
    assert translate(copier, ["abc"], "--ensemble", t5).failed("vocabular")


def test_generate_takes_the_controls_too(tolka, device, tmp_path):
    def generate(*flags):
        return tolka.run("generate", "-m", write_reciter(tmp_path), "-p", "", "--device", device, *flags)

    [result] = lists_of(generate("--token-scores"))
    assert result["text"] == RECITAL
    assert len(result["token_scores"]) == len(RECITAL.encode()) + 1
    assert b"i" not in generate("--suppress", "i", "--max-length", 9).output


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--n-best", 33], "n-best is 33"),
        (["--n-best", 3, "--beam", 2], "beam"),
        (["--n-best", 2, "--alternatives", 2], "not both"),
        (["--repetition-penalty", 0], "repetition penalty"),
        (["--no-repeat-ngram", -1], "-1"),
        (["--coverage-penalty", "nan"], "coverage"),
        (["--weights", 1, 2], "2 weights for 1 model"),
        (["--top-p", 2], "top-p"),
    ],
)
def test_a_bad_value_is_refused_before_any_input(tolka, copier, flags, words):
    assert tolka.translate(copier, [], *flags).failed(words, status=2)


def test_a_term_takes_the_place_of_its_source(translate, copier, tmp_path):
    (tmp_path / "terms").write_text("cat\tdog\n\nno such term\tx\n")
    lines = ["A cat.", "cats", "Some more. " * 8 + "My cat."]
    done = translate(copier, lines, "--glossary", tmp_path / "terms").lines
    assert done[1] == "cats"
    assert "dog" in done[0] and "dog" in done[2].removeprefix("Some more. " * 8)


@pytest.mark.parametrize(
    ("terms", "flags", "words"),
    [
        ("a\tb\ncat dog\n", [], "line 2"),
        ("cat\ta\ncat\tb\n", [], "both as 'a' and as 'b'"),
        ("cat\tжук\n", ["--raw"], "cannot write"),
        ("cat\tdogs\n", ["--raw", "--max-length", 3], "maximum length is 3"),
        ("cat\tdog\n", ["--seed", 1], "not sampling"),
    ],
)
def test_a_glossary_that_cannot_be_kept_is_an_error(tolka, copier, tmp_path, terms, flags, words):
    (tmp_path / "terms").write_text(terms)
    done = tolka.translate(copier, ["cat"], "--glossary", tmp_path / "terms", *flags)
    assert done.status != 0 and words in done.error


def test_a_line_that_fails_in_a_busy_model_is_named(translate, copier, tmp_path):
    """On a GPU, other threads have started it."""
    (tmp_path / "terms").write_text("cat\tdog dog dog dog dog\n")
    lines = ["dog"] * 700 + ["cat"] + ["dog"] * 3000
    done = translate(copier, lines, "--glossary", tmp_path / "terms", "--max-length", 4, "--raw")
    assert done.status != 0 and "line 701" in done.error
    assert lines_of(done.output) == lines[:700]


def words_of(line):
    return set(re.findall(r"\w+", line))


def terms_from(sources, references, count):
    """The commonest English words that have one German noun in nine of ten of their references."""
    seen, beside = Counter(), defaultdict(Counter)
    nouns = [{word for word in words_of(line.partition(" ")[2]) if word.istitle()} for line in references]
    totals = Counter(noun for line in nouns for noun in line)
    for source, line in zip(sources, nouns, strict=True):
        for word in words_of(source.lower()):
            seen[word] += 1
            beside[word].update(line)
    terms = {}
    for word, times in sorted(seen.items(), key=lambda item: (-item[1], item[0])):
        for noun, together in sorted(beside[word].items()):
            if together >= 0.9 * times and together > 0.5 * totals[noun] and len(terms) < count:
                terms.setdefault(word, noun)
    return terms


@pytest.mark.skipif(SANITIZED, reason="too slow under a sanitizer, and no new code is run")
def test_a_hundred_terms_all_appear_and_do_not_lower_bleu(tolka, shared, device, tmp_path):
    sources, references = (
        lines_of((shared / f"data/multi30k/test2016.{side}").read_bytes()) for side in ("en", "de")
    )
    terms = terms_from(sources, references, 100)
    assert len(terms) == 100
    (tmp_path / "terms").write_bytes(text_of("\t".join(term) for term in terms.items()))
    model = shared / "models/multi30k-en-de"
    plain = tolka.translate(model, sources, "--device", device).lines
    steered = tolka.translate(model, sources, "--device", device, "--glossary", tmp_path / "terms").lines
    matches = [
        (i, terms[word]) for i, line in enumerate(sources) for word in words_of(line.lower()) & set(terms)
    ]
    assert all(term in steered[i] for i, term in matches)
    missed = sum(term not in plain[i] for i, term in matches)
    before, after = (sacrebleu.corpus_bleu(lines, [references]).score for lines in (plain, steered))
    print(f"{len(matches)} matches, {missed} missed without the glossary; BLEU {before:.2f} to {after:.2f}")
    assert missed > 0 and after >= before
