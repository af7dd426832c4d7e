"""Each sample family learns two pairs by heart, which shows that training frames them as translating does."""

import pytest
from support import families
from support.families import EXACT, copy_sample
from support.program import text_of
from support.training import flags, metrics

PAIRS = {"the cafe": "Hello", "42 more": "then 4"}
PROMPT = ("--prompt", "{text}:", "--to", "de")


@pytest.fixture
def pairs(tmp_path):
    (tmp_path / "pairs").write_bytes(text_of(map("\t".join, PAIRS.items())))
    return tmp_path / "pairs"


# Phi-3's sample turns to LongRoPE's long frequencies within an answer. Training has them from the start.
@pytest.mark.parametrize("name", sorted({*families.TRANSLATORS, *families.LANGUAGE_MODELS} - {"phi3"}))
def test_a_tuned_model_translates_what_it_learnt(tolka, tmp_path, pairs, device, name):
    model = copy_sample(name, tmp_path)
    (model / "generation_config.json").unlink()
    direction = families.expected_of(name).get("flags", PROMPT)
    recipe = flags(
        steps=150, learning_rate=0.01, batch_tokens=40, dropout=0, label_smoothing=0, device=device
    )
    data = flags(tsv=pairs, valid_tsv=pairs, valid_metric="loss")
    assert (
        tolka.run("train", "--from-model", model, "-o", tmp_path / "run", *data, *recipe, *direction).status
        == 0
    )
    assert metrics(tmp_path / "run", "valid_chrf")[150] == pytest.approx(100)
    lines = tolka.translate_raw(tmp_path / "run", PAIRS, *direction, *EXACT).lines
    assert [line.strip() for line in lines] == list(PAIRS.values())


@pytest.mark.parametrize(
    ("name", "more", "words"),
    [
        ("llama", ["--to", "de"], "give it a --prompt"),
        ("llama", ["--prompt", "{text}"], "--to"),
        ("bart", ["--prompt", "{text}"], "only a language model"),
        ("nllb", [], "--to"),
    ],
)
def test_an_unclear_task_is_refused(tolka, tmp_path, pairs, name, more, words):
    done = tolka.run(
        "train", "--from-model", families.SAMPLES / name, "--tsv", pairs, "-o", tmp_path / "run", *more
    )
    assert done.failed(words, status=2)
