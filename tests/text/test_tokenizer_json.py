"""Byte-level BPE, against Hugging Face's tokenizer."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.byte_pairs import write_tokenizer
from support.drivers import find_driver
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer

FRAGMENTS = [
    *" " * 10, *"\n\n\r\t\v\x00\x1c\x85\xa0\u2028\u3000\u200b\ufeff", *"''.,!-019²Ⅷ٣éßж中🙂\u0301",
    "'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "’s", "the", "in", "er", "aaa", "<|endoftext|>",
]  # fmt: skip


@pytest.fixture(scope="module")
def gpt2():
    import huggingface_hub

    names = ("tokenizer.json", "vocab.json", "merges.txt")
    try:
        files = [huggingface_hub.hf_hub_download("openai-community/gpt2", name) for name in names]
    except OSError as error:
        pytest.skip(f"cannot download GPT-2's tokenizer: {error}")
    return Path(files[0]).parent


@pytest.fixture
def assert_agrees(tolka):
    def check(folder, cases, peer_folder=None):
        """A case is a text to encode, or ids to decode."""
        import tokenizers

        peer = tokenizers.Tokenizer.from_file(str((peer_folder or folder) / "tokenizer.json"))
        peer.encode_special_tokens = True  # Which means: as any other text.
        command = [find_driver(tolka, "run_byte_pairs"), folder]
        output = subprocess.check_output(command, input=text_of(map(json.dumps, cases)))
        for case, line in zip(cases, lines_of(output), strict=True):
            expected = peer.encode(case).ids if isinstance(case, str) else peer.decode(case)
            assert json.loads(line) == expected, ascii(case)

    return check


def random_cases(vocabulary_size):
    rng = random.Random(1)

    def fragment():
        code = rng.randrange(rng.choice([0x80, 0x800, 0xD800, 0x20000, 0x110000]))
        return rng.choice(FRAGMENTS) if rng.random() < 0.7 or 0xD800 <= code < 0xE000 else chr(code)

    texts = ["".join(fragment() for _ in range(rng.randrange(30))) for _ in range(5000)]
    ids = [[rng.randrange(rng.choice([256, vocabulary_size])) for _ in range(20)] for _ in range(2000)]
    return [*texts, *ids, "".join(rng.choices("aehnt", k=100_000)), " " * 10_000 + "=" * 10_000]


def test_real_text(assert_agrees, gpt2, shared):
    texts = [file.read_text() for file in sorted((shared / "data/multilingual").glob("*.txt"))]
    assert texts
    assert_agrees(gpt2, texts + [line for text in texts for line in text.split("\n")])


def test_random_text_and_ids(assert_agrees, gpt2):
    assert_agrees(gpt2, random_cases(50257))


def test_vocab_json_and_merges_txt(assert_agrees, gpt2, tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(gpt2 / name, tmp_path)
    assert_agrees(tmp_path, [*random_cases(50257), [50256]], peer_folder=gpt2)


def test_what_transformers_saves(assert_agrees, gpt2, tmp_path):
    import transformers

    tokenizer = transformers.GPT2TokenizerFast.from_pretrained(gpt2, add_prefix_space=True)
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    tokenizer.save_pretrained(tmp_path)
    assert_agrees(tmp_path, [*random_cases(50258), "[PAD]", [50257]])


def test_every_character_is_of_the_same_kind(assert_agrees, tmp_path):
    """Here "a", "1" and "!" merge with whatever byte follows them in a word, so the ids show every cut."""
    tokenizer = tmp_path / "tokenizer.json"
    write_tokenizer(tmp_path, merges=())
    content = json.loads(tokenizer.read_text())
    model = content["model"]
    model["merges"] = [[probe, byte] for probe in "a1!" for byte in list(model["vocab"])[:256]]
    model["vocab"] |= {"".join(pair): 257 + index for index, pair in enumerate(model["merges"])}
    tokenizer.write_text(json.dumps(content))
    codes = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]
    probes = [f"a{c}\n1{c}\n!{c}\n" for c in map(chr, codes)]
    assert_agrees(tmp_path, ["".join(probes[at : at + 64]) for at in range(0, len(probes), 64)])
