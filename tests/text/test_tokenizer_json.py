"""Our reader of tokenizer.json, against Hugging Face's tokenizers."""

import itertools
import json
import random
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest
from support.byte_pairs import write_tokenizer
from support.drivers import find_driver
from support.program import lines_of, text_of
from support.tokenizer_shapes import SHAPES

pytestmark = pytest.mark.peer

FRAGMENTS = [
    *" " * 10, *"\n\n\r\t\v\x00\x1c\x85\xa0\u2028\u3000\u200b\ufeff", *"''.,!-019²Ⅷ٣éßж中🙂\u0301",
    "'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", "’s", "the", "in", "er", "aaa", "<|endoftext|>",
]  # fmt: skip


# Whisper's timestamp is an added token that is not special.
TOKENS = ["<s>", "</s>", "<mask>", "[MASK]", "<|im_start|>", "<|0.00|>", "<think>", "<word>", "eng_Latn"]
PUBLISHED = [
    "google/flan-t5-small",
    "facebook/bart-large-cnn",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "openai/whisper-tiny",
]


def download(model, names=("tokenizer.json",)):
    import huggingface_hub

    try:
        files = [huggingface_hub.hf_hub_download(model, name) for name in names]
    except OSError as error:
        pytest.skip(f"cannot download the tokenizer of {model}: {error}")
    return Path(files[0]).parent


@pytest.fixture(scope="module")
def gpt2():
    return download("openai-community/gpt2", ("tokenizer.json", "vocab.json", "merges.txt"))


@pytest.fixture
def real_text(shared):
    texts = [file.read_text() for file in sorted((shared / "data/multilingual").glob("*.txt"))]
    assert texts
    return texts + [line for text in texts for line in text.split("\n")]


@pytest.fixture
def assert_agrees(tolka):
    def check(folder, cases, peer_folder=None):
        """A case is a text to encode and decode again, or ids to decode."""
        import tokenizers

        peer = tokenizers.Tokenizer.from_file(str((peer_folder or folder) / "tokenizer.json"))
        peer.no_padding()
        peer.no_truncation()
        special = {index for index, token in peer.get_added_tokens_decoder().items() if token.special}

        def encode(text, special_is_text=False):
            peer.encode_special_tokens = special_is_text
            return peer.encode(text, add_special_tokens=False).ids

        with_special = {case: encode(case) for case in cases if isinstance(case, str)}
        cases = [*cases, *with_special.values()]
        command = [find_driver(tolka, "run_tokenizer"), folder]
        output = subprocess.check_output(command, input=text_of(map(json.dumps, cases)))
        (before, after), *answers = map(json.loads, lines_of(output))
        assert before + encode("a") + after == peer.encode("a").ids
        unknown = {peer.token_to_id("<unk>"), peer.token_to_id("[UNK]")}
        for case, answer in zip(cases, answers, strict=True):
            if not isinstance(case, str):
                assert answer == peer.decode(case), case
                continue
            assert answer[1] == with_special[case], ascii(case)
            assert special & set(answer[0]) <= unknown, ascii(case)
            plain = encode(case, special_is_text=True) if special & set(answer[1]) else answer[1]
            # Even then, theirs makes a special token where a Unigram model has it as a piece.
            assert answer[0] == plain or special & set(plain) - unknown, ascii(case)

    return check


def tricky_texts(count):
    """Of characters that are as they were in Unicode 3.2, since each library has its own later release."""
    rng = random.Random(2)

    def fragment():
        character = chr(rng.randrange(rng.choice([0x80, 0x400, 0x3100, 0x10000])))
        category = unicodedata.ucd_3_2_0.category(character)
        if rng.random() < 0.7 or category in ("Cn", "Cs") or category != unicodedata.category(character):
            return rng.choice([*FRAGMENTS, *TOKENS, "▁", "İ", "ΟΣ", "ﬁ", "ｶﾞ", "12345", "\r\n", "\u180e"])
        return character

    return ["".join(fragment() for _ in range(rng.randrange(20))) for _ in range(count)]


def random_cases(vocabulary_size):
    rng = random.Random(1)

    def fragment():
        code = rng.randrange(rng.choice([0x80, 0x800, 0xD800, 0x20000, 0x110000]))
        return rng.choice(FRAGMENTS) if rng.random() < 0.7 or 0xD800 <= code < 0xE000 else chr(code)

    texts = ["".join(fragment() for _ in range(rng.randrange(30))) for _ in range(5000)]
    ids = [[rng.randrange(rng.choice([256, vocabulary_size])) for _ in range(20)] for _ in range(2000)]
    return [*texts, *ids, "".join(rng.choices("aehnt", k=100_000)), " " * 10_000 + "=" * 10_000]


@pytest.mark.parametrize("model", PUBLISHED)
def test_published_tokenizers(assert_agrees, real_text, model):
    rng = random.Random(3)
    ids = [[rng.randrange(rng.choice([300, 28000])) for _ in range(6)] for _ in range(300)]
    assert_agrees(download(model), [*real_text, *tricky_texts(1500), *ids])


@pytest.mark.parametrize("shape", SHAPES)
def test_tokenizers_shaped_like_published_ones(assert_agrees, real_text, shape, tmp_path):
    SHAPES[shape](real_text[-400::4] + real_text[30::9]).save(str(tmp_path / "tokenizer.json"))
    assert_agrees(tmp_path, [*real_text, *tricky_texts(1500), " " * 20_000 + "a" * 20_000])


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "behavior", ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
)
def test_each_way_to_split(assert_agrees, behavior, invert, tmp_path):
    """Each word is marked, so the ids show every cut."""
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate("▁ab-")}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex("-|bb|(?<=ba)"), behavior, invert), pre_tokenizers.Metaspace()]
    )
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert_agrees(tmp_path, ["".join(text) for text in itertools.product("ab-", repeat=5)])


def test_real_text(assert_agrees, gpt2, real_text):
    assert_agrees(gpt2, real_text)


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
