"""Flags, and the settings in a model's files that they stand in for."""

import json

import pytest
from support.models import edit_json, write_copier, write_random_t5

SOURCES = ["Good morning.", "How are you?", "Thanks"]


def test_stats_end_standard_error_and_quiet_leaves_nothing_else(tolka, copier):
    done = tolka.translate(copier, ["ab", "", "c"], "--stats", "--quiet")
    stats = json.loads(done.error)
    assert (stats["lines"], stats["output_tokens"]) == (3, 5)
    assert stats["seconds"] > 0 and stats["load_seconds"] > 0


def test_separate_vocabularies(tolka, tmp_path):
    assert tolka.translate(write_copier(tmp_path, separate_vocabularies=True), SOURCES).lines == SOURCES


def test_to_chooses_the_language_tag(tolka, tmp_path):
    model = write_copier(tmp_path, tags=[">>deu<<", ">>fra<<"])
    assert tolka.translate(model, ["a", ""], "--to", "de").lines == [">>deu<< a", ""]
    assert tolka.translate(model, ["a"], "--to", "fra").lines == [">>fra<< a"]
    assert tolka.translate(model, [">>fra<< a"]).lines == [">>fra<< a"]
    parts = tolka.translate(model, ["One. Two."], "--to", "de", "--split-sentences")
    assert parts.lines == [">>deu<< One. >>deu<< Two."]
    assert tolka.translate(model, ["a"]).failed("--to", "deu, fra", status=2)
    assert tolka.translate(model, ["a"], "--to", "sv").failed("deu, fra", status=2)


def test_from_and_to_choose_the_task_prefix(tolka, tmp_path):
    def output(prefix, *flags):
        return tolka.translate(
            tmp_path, [prefix + source for source in SOURCES], "--max-length", 9, *flags
        ).lines

    write_random_t5(tmp_path)
    german = output("", "--from", "en", "--to", "de")
    assert german == output("translate English to German: ")
    assert german != output("")
    edit_json(tmp_path / "config.json", task_specific_params={"translation_en_to_fr": {"prefix": "fr: "}})
    assert output("", "--to", "fr") == output("fr: ")
    assert tolka.translate(tmp_path, [], "--to", "de").failed("en to fr", status=2)


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({"num_beams": 1}, ["--beam", 1]),
        ({"max_length": 6}, ["--max-length", 5]),
        ({"max_new_tokens": 5}, ["--max-length", 5]),
        ({"min_new_tokens": 30}, ["--min-length", 30]),
        ({"length_penalty": -1}, ["--length-penalty", -1]),
    ],
)
def test_generation_config_gives_the_defaults_of_the_flags(tolka, tmp_path, settings, flags):
    lines = [f"{source} {i}" for source in SOURCES for i in range(20)]
    edit_json(write_random_t5(tmp_path) / "generation_config.json", max_length=40)
    plain = tolka.translate(tmp_path, lines).lines
    flagged = tolka.translate(tmp_path, lines, *flags).lines
    edit_json(tmp_path / "generation_config.json", **settings)
    assert tolka.translate(tmp_path, lines).lines == flagged != plain


def test_banned_tokens_never_appear(tolka, tmp_path):
    vocabulary = json.loads((write_copier(tmp_path) / "vocab.json").read_text())
    edit_json(
        tmp_path / "generation_config.json",
        bad_words_ids=[[vocabulary["a"]]],
        suppress_tokens=[vocabulary["b"]],
    )
    [line] = tolka.translate(tmp_path, ["xaybz"], "--beam", 1).lines
    assert line[::2] == "xyz"
    assert not {"a", "b"} & set(line)


def test_score_gives_a_log_probability_for_each_pair(tolka, copier, device, tmp_path):
    (tmp_path / "target").write_text("abc\nabd\n\nabc\n")

    def score(sources):
        flags = ["--source", "-", "--target", tmp_path / "target", "--device", device]
        return tolka.run("score", "-m", copier, *flags, text=sources)

    right, wrong, blank, missing = map(float, score(b"abc\nabc\n\n\n").lines)
    assert -1e-3 < right <= 0 and -1e-3 < blank <= 0
    assert missing < wrong < -10
    assert score(b"abc\n").failed("ends after 1 line")
    assert score(b"abc\n" + b"a" * 100 + b"\n\n\n").failed("line 2", "102 tokens")
