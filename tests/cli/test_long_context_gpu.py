"""A random model of Qwen3-0.6B's shape after 16,000 tokens, against transformers on the same GPU."""

import copy
import json
import random
import string

import numpy as np
import pytest
from support import byte_pairs

pytestmark = pytest.mark.peer

VOCABULARY = 151936
PROMPT = "".join(random.Random(1).choices(string.ascii_letters, k=16000))
STEPS = 32
# On the root mean square of the errors in log-probabilities, whose own deviation is 0.64. One rounding is off
# by about 2^-12 in float16, 2^-9 in bfloat16, 1/100 for a matrix in int8 and 1/27 for a GEMM in FP8. All of a
# token's together come to two or three times that, and the bounds are about six times.
BOUNDS = {"float32": 1e-4, "float16": 0.0015, "bfloat16": 0.012, "int8": 0.06, "fp8": 0.22}
TIERS = ["portable", "volta", "turing", "ampere", "hopper"]


class Peer:
    def __init__(self, folder):
        import torch
        import transformers

        config = transformers.Qwen3Config(
            vocab_size=VOCABULARY, hidden_size=1024, intermediate_size=3072, num_hidden_layers=28,
            num_attention_heads=16, num_key_value_heads=8, head_dim=128, max_position_embeddings=40960,
            tie_word_embeddings=True, eos_token_id=256,
        )  # fmt: skip
        torch.manual_seed(0)
        with torch.device("cuda"):
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        self.model = model.requires_grad_(False).eval()
        for layer in model.model.layers:
            layer.self_attn.q_norm.weight *= 2  # Or attention would be near the mean of all values.
        model.save_pretrained(folder)
        model.float()
        byte_pairs.write_tokenizer(folder, ())
        tokenizer = json.loads((folder / "tokenizer.json").read_text())
        self.ids = tokenizer["model"]["vocab"]
        self.ids |= {f"<{i}>": i for i in range(len(self.ids), VOCABULARY)}
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        self.folder = folder
        self.cache = self.read(PROMPT)

    def run(self, ids, cache, kept):
        import torch

        return self.model(torch.tensor([ids], device="cuda"), past_key_values=cache, logits_to_keep=kept)

    def read(self, prompt):
        """The KV cache of all but its last token."""
        ids, cache = list(prompt[:-1].encode()), None
        for first in range(0, len(ids), 2000):
            cache = self.run(ids[first : first + 2000], cache, 1).past_key_values
        return cache

    def scores(self, ids, cache):
        logits = self.run([ord(PROMPT[-1]), *ids[:-1]], copy.deepcopy(cache), len(ids)).logits[0]
        return logits.log_softmax(-1)[range(len(ids)), ids].cpu().numpy()


@pytest.fixture(scope="module")
def peer(gpu_problem, tmp_path_factory):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch has no CUDA")
    return Peer(tmp_path_factory.mktemp("qwen3"))


def distance(ours, theirs):
    return float(np.sqrt(np.mean(np.square(ours - theirs))))


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("precision", BOUNDS)
def test_scores_agree_after_a_long_prompt(tolka, peer, precision, tier):
    done = tolka.run(
        "generate", "-m", peer.folder, "-p", PROMPT, "--device", "cuda", "--precision", precision,
        "--temperature", 1, "--seed", 1, "--min-length", STEPS, "--max-length", STEPS, "--token-scores",
        env={"TOLKA_CUDA_TIER": tier},
    )  # fmt: skip
    if precision == "fp8" and TIERS.index(tier) < TIERS.index("ampere"):
        assert done.failed("fp8 needs an Ada GPU")
        return
    if "fp8 needs an Ada GPU" in done.error:
        pytest.skip(done.error.strip())
    result = json.loads(done.lines[0])
    ids = [peer.ids[token] for token in result["tokens"]]
    assert len(ids) == STEPS
    error = distance(np.array(result["token_scores"]), peer.scores(ids, peer.cache))
    print(f"{precision} in the {tier} tier: {error:.1e}")
    assert error < BOUNDS[precision]


def test_those_scores_depend_on_the_far_half_of_the_prompt(peer):
    ids = list(range(1000, 1000 + STEPS))
    other = peer.read(PROMPT[:8000].swapcase() + PROMPT[8000:])
    change = distance(peer.scores(ids, other), peer.scores(ids, peer.cache))
    print(f"another far half: {change:.1e}")
    assert change > max(BOUNDS.values())
