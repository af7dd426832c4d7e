"""Folders that Tolka wrote, against what transformers makes of them."""

import subprocess

import pytest
from support import byte_pairs
from support.models import character_pieces, edit_json
from support.program import text_of
from test_transformers import MODELS, save_random_model

pytestmark = pytest.mark.peer

EXACT = ("--precision", "float32")


def new_model(tolka, tokenizer, folder):
    program = tolka.program.with_name("write_new_model")
    if not program.exists():
        pytest.skip(f"{program} is built only with the tests")
    subprocess.run([program, tokenizer, folder], check=True)


def export(tolka, model, folder, auto_class):
    import transformers

    assert tolka.run("convert", "--model", model, "-o", folder, "--format", "hf").lines == []
    loaded, report = getattr(transformers, auto_class).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return loaded.eval(), transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("name", [*MODELS, "new"])
def test_a_translator_gives_the_same_results(tolka, tmp_path, name):
    own = tmp_path / "own"
    if name == "new":
        (tmp_path / "pieces").write_bytes(character_pieces(eos_id=0, unk_id=1)[0])
        new_model(tolka, tmp_path / "pieces", own)
    else:
        save_random_model(name, tmp_path)
        edit_json(tmp_path / "generation_config.json", max_length=25, min_length=4, length_penalty=0.6)
        assert tolka.run("convert", "--model", tmp_path, "-o", own).lines == []
    model, tokenizer = export(tolka, own, tmp_path / "hf", "AutoModelForSeq2SeqLM")

    words = ["Hello", "ä日本", "a1b2c3d4"]  # Short ones, which Tolka never splits.
    translations, scores = [], []
    for word in words:
        ids = model.generate(**tokenizer(word, return_tensors="pt"))[0]
        translations.append(tokenizer.decode(ids, skip_special_tokens=True))
        pair = tokenizer(word, text_target=word, return_tensors="pt")
        scores.append(-model(**pair).loss.item() * pair["labels"].numel())
    assert tolka.translate_raw(own, words, *EXACT).lines == translations
    (tmp_path / "words").write_bytes(text_of(words))
    ours = tolka.run(
        "score", "-m", own, "--source", tmp_path / "words", "--target", tmp_path / "words", *EXACT
    )
    assert [float(score) for score in ours.lines] == pytest.approx(scores, rel=1e-5)


def test_a_new_language_model_gives_the_same_results(tolka, tmp_path):
    own = tmp_path / "own"
    byte_pairs.write_tokenizer(tmp_path)
    new_model(tolka, tmp_path, own)
    model, tokenizer = export(tolka, own, tmp_path / "hf", "AutoModelForCausalLM")
    for text in ("in the end", "é"):
        inputs = tokenizer(text, return_tensors="pt")
        ids = model.generate(**inputs, max_new_tokens=20)[0, inputs["input_ids"].numel() :]
        # Tolka replaces each byte of a broken character, and transformers the character.
        expected = tokenizer.decode(ids, skip_special_tokens=True).replace("\ufffd", "")
        done = tolka.run("generate", "-m", own, "-p", text, "--max-length", 20, *EXACT)
        assert "\n".join(done.lines).replace("\ufffd", "") == expected
        ids = tokenizer(byte_pairs.END + text, return_tensors="pt")["input_ids"]
        (score,) = tolka.run("score", "-m", own, "--text", "-", *EXACT, text=text_of([text])).lines
        assert float(score) == pytest.approx(
            -model(ids, labels=ids).loss.item() * (ids.numel() - 1), rel=1e-5
        )
