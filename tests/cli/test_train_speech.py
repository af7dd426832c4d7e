"""Fine-tuning a random Whisper, whose windows are one second long."""

import numpy as np
import pytest
from support.families import EXACT, copy_sample
from support.sound import chirp, wav_of
from support.training import flags, metrics, train

TEXTS = {"up.wav": "rise", "down.wav": "fall"}


@pytest.fixture
def options(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/up.wav").write_bytes(wav_of(chirp(0.5, 44100), 44100))
    (tmp_path / "clips/down.wav").write_bytes(wav_of(np.stack([chirp(0.9)[::-1]] * 2, 1)))
    (tmp_path / "clips/long.wav").write_bytes(wav_of(chirp(1.1)))
    (tmp_path / "plain.tsv").write_text("".join(f"clips/{name}\t{text}\n" for name, text in TEXTS.items()))
    model = copy_sample("whisper", tmp_path)
    (model / "generation_config.json").unlink()
    return {"from_model": model, "tsv": tmp_path / "plain.tsv", "from": "de", "steps": 3}


def test_it_transcribes_what_it_learnt(tolka, tmp_path, options, device):
    recipe = {"steps": 300, "learning_rate": 0.01, "valid_tsv": options["tsv"], "device": device}
    train(tolka, tmp_path / "run", **options | recipe)
    rates = metrics(tmp_path / "run", "valid_wer")
    assert rates[0] >= 100 and rates[300] == 0
    for name, text in TEXTS.items():
        done = tolka.run("transcribe", "-m", tmp_path / "run", tmp_path / "clips" / name, "--raw", *EXACT)
        assert [line.strip() for line in done.lines] == [text]


def test_a_table_of_common_voice_gives_the_same(tolka, tmp_path, options):
    rows = ["client_id\tpath\tsentence\tup_votes", "a\tlong.wav\ttoo long\t2", "b\tup.wav\t\t0"]
    rows += [f"c\t{name}\t{text}\t1" for name, text in TEXTS.items()]
    (tmp_path / "voice.tsv").write_bytes("\r\n".join(rows).encode("utf-16"))
    done = train(tolka, tmp_path / "voice", **options | {"tsv": tmp_path / "voice.tsv"})
    assert "2 clips" in done.error and "skipped 1 with no text and 1 that are too long" in done.error
    train(tolka, tmp_path / "plain", **options)
    assert metrics(tmp_path / "voice", "loss") == metrics(tmp_path / "plain", "loss")


def test_two_ranks_follow_one(tolka, tmp_path, options):
    train(tolka, tmp_path / "one", **options)
    train(tolka, tmp_path / "two", device="cpu,cpu", **options)
    assert metrics(tmp_path / "two", "loss") == pytest.approx(metrics(tmp_path / "one", "loss"), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "words"), [("gone.wav", "there is no sound file"), ("plain.tsv", "plain.tsv")]
)
def test_a_bad_clip_is_named_by_its_line(tolka, tmp_path, options, name, words):
    (tmp_path / "bad.tsv").write_text(f"clips/up.wav\ta\n\n{name}\tb\n")
    done = tolka.run("train", "-o", tmp_path / "run", *flags(**options | {"tsv": tmp_path / "bad.tsv"}))
    assert done.failed("bad.tsv, line 3", words)


def test_the_language_must_be_given(tolka, tmp_path, options):
    del options["from"]
    assert tolka.run("train", "-o", tmp_path / "run", *flags(**options)).failed("--from", status=2)
