"""MADLAD-400: a T5 whose target is chosen by a tag in front of the source."""

import pytest
from support import models
from support.program import text_of
from support.server import Server

CODES = ["de", "en", "fil", "fr", "fr_CA", "meo", "zh", "zh_Hant"]
NO_LANGUAGES = ["", "CA", "Latn", "en_xx_simple", "translate"]
TEXTS = ["Hello there.", "a"]


def write_model(folder, mark):
    folder.mkdir()
    return models.write_random_t5(folder, tags=[f"<{mark}{code}>" for code in CODES + NO_LANGUAGES])


@pytest.fixture
def madlad(tmp_path):
    return write_model(tmp_path / "madlad", "2")


@pytest.fixture
def score(tolka, tmp_path):
    targets = tmp_path / "targets"
    targets.write_bytes(text_of(TEXTS))

    def run(model, tag, *flags):
        sources = text_of(tag + text for text in TEXTS)
        return tolka.run(
            "score", "-m", model, "--source", "-", "--target", targets, *flags, text=sources
        ).lines

    return run


def test_the_tag_is_tokenized_as_a_part_of_the_text(madlad, score, tmp_path):
    """The twin has the same weights and ids, but is a plain T5, so SentencePiece gets its lines whole."""
    twin = write_model(tmp_path / "twin", "3")
    german = score(twin, "<3de> ")
    assert score(madlad, "", "--to", "de") == score(madlad, "<2de> ") == german
    assert score(madlad, "", "--from", "tlh", "--to", "German") == german
    assert score(madlad, "<2de> ", "--to", "fr") == german
    assert score(madlad, "", "--to", "zh-TW") == score(twin, "<3zh_Hant> ") != german


@pytest.mark.parametrize("form", ["tolka", "hf"])
def test_a_converted_model_keeps_its_tags(tolka, madlad, score, tmp_path, form):
    assert tolka.run("convert", "-m", madlad, "-o", tmp_path / "out", "--format", form).status == 0
    assert score(tmp_path / "out", "", "--to", "de") == score(madlad, "", "--to", "de")


@pytest.mark.parametrize(
    ("line", "flags"), [("a", []), ("<2Latn> a", []), ("a", ["--to", "sv"]), ("a", ["--to", "translate"])]
)
def test_no_known_target_is_refused_with_the_choices(tolka, madlad, line, flags):
    assert tolka.translate(madlad, [line], *flags).failed(f" of {', '.join(CODES)}\n", status=2)


def test_the_server_lists_its_targets_and_takes_any_source(tolka, madlad):
    with Server(tolka, "-m", madlad) as server:
        listed = {language["code"]: language["targets"] for language in server.get("/languages").json}
        assert listed["en"] == ["de", "fil", "fr", "fr-CA", "meo", "zh-Hans", "zh-Hant"]
        for source, target in [("en", "tl"), ("sv", "fr_ca")]:
            expected = tolka.translate(madlad, ["abc"], "--to", target).lines[0]
            assert server.translate("abc", source, target).strip() == expected.strip()
        assert server.post("/translate", q="a", source="en", target="de-Cyrl").refused(400, "de-Cyrl")
