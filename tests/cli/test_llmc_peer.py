"""A real GPT-2 through llm.c's files, against transformers."""

from pathlib import Path

import pytest
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

NAME = "distilbert/distilgpt2"


def test_gpt2_keeps_its_scores_and_its_merges(tolka, tmp_path):
    import huggingface_hub

    try:
        names = ["config.json", "model.safetensors", "tokenizer.json", "merges.txt"]
        folder = huggingface_hub.snapshot_download(NAME, allow_patterns=names)
    except OSError as error:
        pytest.skip(f"cannot download {NAME}: {error}")
    assert tolka.run("convert", "-m", folder, "-o", tmp_path / "llmc", "--format", "llmc").lines == []
    assert tolka.run("convert", "-m", tmp_path / "llmc", "-o", tmp_path / "hf", "--format", "hf").lines == []
    ours, theirs = (lines_of(Path(place, "merges.txt").read_bytes()) for place in (tmp_path / "hf", folder))
    assert ours[1:] == theirs[1:]

    text = "Ünicode and  spaces: 日本語, naïvely tokenized."
    tokens = torch.tensor([[50256, *transformers.AutoTokenizer.from_pretrained(folder)(text).input_ids]])
    loss = transformers.AutoModelForCausalLM.from_pretrained(folder)(tokens, labels=tokens).loss.item()
    (score,) = tolka.run("score", "-m", tmp_path / "llmc", "--text", "-", text=text_of([text])).lines
    assert float(score) == pytest.approx(-loss * (tokens.shape[1] - 1), abs=1e-2)
