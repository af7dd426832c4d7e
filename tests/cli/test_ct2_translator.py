"""`tolka ct2-translator` on a tiny model of CTranslate2's converter, with the results that the peer gave."""

import json

import pytest
from support.peer_files import SAMPLES
from support.program import text_of

EXPECTED = json.loads((SAMPLES / "ct2/expected.json").read_text())


@pytest.fixture
def run(tolka):
    sources = text_of(EXPECTED["sources"])
    return lambda *flags: tolka.run("ct2-translator", "--model", SAMPLES / "ct2", *flags, text=sources)


def test_lines_are_translated_and_tuning_flags_get_one_notice(run):
    done = run("--batch_size", 4, "--batch_type=tokens")
    assert done.lines == EXPECTED["translations"]
    [notice] = done.error.splitlines()
    assert "--batch_size, --batch_type" in notice
    best = [line.split(" ||| ") for line in run("--n_best", 2, "--with_score").lines]
    assert [text for _, text in best[::2]] == EXPECTED["translations"]
    assert float(best[1][0]) <= float(best[0][0])


def test_the_encoding_that_an_error_advises_is_taken(tolka):
    def run(*flags):
        text = text_of(EXPECTED["sources"]).decode().encode("latin-1")
        return tolka.run("ct2-translator", "--model", SAMPLES / "ct2", *flags, text=text)

    assert run().failed("--encoding")
    assert run("--encoding", "latin1").lines == EXPECTED["translations"]


def test_pairs_are_scored(run, tmp_path):
    (tmp_path / "targets").write_bytes(text_of(EXPECTED["targets"]))
    lines = run("--task", "score", "--tgt", tmp_path / "targets", "--with_tokens_score").lines
    for line, target, expected in zip(lines, EXPECTED["targets"], EXPECTED["scores"], strict=True):
        mean, tokens, scores = line.split(" ||| ")
        assert tokens == target + " </s>"
        assert sum(map(float, scores.split())) == pytest.approx(expected, abs=1e-3)
        assert float(mean) * len(tokens.split()) == pytest.approx(expected, abs=1e-3)


def test_what_is_wrong_is_named(run):
    assert run("--task", "score").failed("--tgt", status=2)
    assert run("--device_index", "0,1").failed("no device index 1 on cpu", status=2)
    assert run("--suppress_sequences", "SKA AT,nowhere").failed("'nowhere'", status=2)
    assert run("--flash").failed("--flash", status=2)
