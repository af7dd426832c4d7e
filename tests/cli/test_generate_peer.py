"""GPT-2 against transformers."""

from collections import Counter

import pytest
from support import byte_pairs
from support.program import text_of

pytestmark = pytest.mark.peer

GPT2 = "openai-community/gpt2"
EXACT = ("--precision", "float32")
TEXTS = ["The capital of France is", "def main():", "日本語のテキスト", "Once upon a time, " * 150]


@pytest.fixture(scope="module")
def gpt2():
    import transformers

    try:
        return transformers.GPT2LMHeadModel.from_pretrained(GPT2), transformers.AutoTokenizer.from_pretrained(
            GPT2
        )
    except OSError as error:
        pytest.skip(f"{GPT2} cannot be downloaded: {error}")


def test_greedy_continuations_agree(tolka, gpt2, device):
    model, tokenizer = gpt2
    for prompt in ["", *TEXTS]:
        ids = tokenizer(prompt or byte_pairs.END, return_tensors="pt")["input_ids"]
        expected = tokenizer.decode(model.generate(ids, max_new_tokens=24)[0, ids.numel() :], True)
        done = tolka.run("generate", "-m", GPT2, "-p", prompt, "--max-length", 24, "--device", device, *EXACT)
        assert "\n".join(done.lines).rstrip("\ufffd") == expected.rstrip("\ufffd")


def test_scores_agree(tolka, gpt2, device):
    import torch

    model, tokenizer = gpt2
    expected = []
    for text in TEXTS:
        ids = tokenizer(byte_pairs.END + text, return_tensors="pt")["input_ids"]
        with torch.no_grad():
            expected.append(-model(ids, labels=ids).loss.item() * (ids.numel() - 1))
    scores = tolka.run(
        "score", "-m", GPT2, "--text", "-", "--device", device, *EXACT, text=text_of(TEXTS)
    ).lines
    # Logits near -100 have steps of 1e-5 in float32, and the longest text sums 750 of them.
    assert [float(score) for score in scores] == pytest.approx(expected, rel=1e-4)


def save_random_gpt2(folder, **settings):
    import torch
    import transformers

    torch.manual_seed(2)
    count = len(byte_pairs.write_tokenizer(folder))
    sizes = {"n_embd": 24, "n_head": 3, "n_layer": 2, "n_positions": 1024, "initializer_range": 0.3}
    config = transformers.GPT2Config(
        vocab_size=count, bos_token_id=count - 1, eos_token_id=count - 1, **(sizes | settings)
    )
    model = transformers.GPT2LMHeadModel(config).eval()
    # Only letters remain, so that the text shows the tokens.
    model.generation_config.suppress_tokens = [
        i for i in range(count - 1) if i not in range(ord("a"), ord("z") + 1)
    ]
    return model


@pytest.mark.parametrize("settings", [{}, {"scale_attn_weights": False, "tie_word_embeddings": False}])
def test_beam_searches_agree(tolka, tmp_path, settings):
    import torch

    model = save_random_gpt2(tmp_path, **settings)
    model.generation_config.update(num_beams=4, max_new_tokens=15, min_new_tokens=4)
    model.save_pretrained(tmp_path)
    for prompt in (b"x", b"abcdefg"):
        ids = model.generate(torch.tensor([list(prompt)]))[0, len(prompt) :].tolist()
        done = tolka.run("generate", "-m", tmp_path, "-p", prompt.decode(), *EXACT)
        assert done.lines == [bytes(i for i in ids if i < 256).decode()]


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"), [(1.3, 0, 1), (0.8, 6, 1), (2, 15, 0.7), (1, 0, 0.9)]
)
def test_samples_have_the_distribution_that_the_warpers_give(
    tolka, tmp_path, device, temperature, top_k, top_p
):
    import torch
    import transformers

    # With no gain in the last norm, every position has the same logits.
    model = save_random_gpt2(tmp_path)
    with torch.no_grad():
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.normal_()
        logits = model(torch.tensor([[0]])).logits[0]
    model.generation_config.min_new_tokens = 1024
    model.save_pretrained(tmp_path)
    logits[0, [*model.generation_config.suppress_tokens, -1]] = -torch.inf
    logits = transformers.TemperatureLogitsWarper(float(temperature))(None, logits)
    logits = transformers.TopKLogitsWarper(top_k or 1000)(None, logits)
    shares = transformers.TopPLogitsWarper(top_p)(None, logits).softmax(-1)[0].tolist()

    flags = ["--temperature", temperature, "--top-k", top_k, "--top-p", top_p, "--device", device, *EXACT]
    counts = Counter()
    for seed in range(8):
        counts.update(
            tolka.run("generate", "-m", tmp_path, "-p", "", "--seed", seed, *flags).lines[0].encode()
        )
    total = 8 * 1024
    assert counts.total() == total
    for token, share in enumerate(shares):
        # Four standard deviations, and one count for the rarest.
        allowed = 4 * (total * share * (1 - share)) ** 0.5 + (share > 0)
        assert abs(counts[token] - total * share) <= allowed, chr(token)


def test_int8_keeps_the_loss(tolka, gpt2, shared):
    text = text_of((shared / "data/wmt/newstest2014.en").read_text().split("\n")[:20])
    exact, rounded = (
        sum(map(float, tolka.run("score", "-m", GPT2, "--text", "-", "--precision", name, text=text).lines))
        for name in ("float32", "int8")
    )
    assert rounded == pytest.approx(exact, rel=0.005)
