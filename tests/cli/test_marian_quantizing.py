"""Mozilla's quantising step: marian-decoder --dump-quantmult, a script that adds alphas, and marian-conv."""

import struct
from collections import defaultdict

import numpy as np
import pytest
import sentencepiece
from support.marian_training import marian, write_corpus
from support.peer_files import OPTIONS, firefox_model, load_npz, with_options

STUDENT = "--type transformer --dim-emb 64 --transformer-dim-ffn 64 --transformer-heads 2 --dec-depth 2"
STUDENT += " --transformer-decoder-autoreg rnn --dec-cell ssru --tied-embeddings-all -t src trg --after 20u"
VOCABS = ["--vocabs", "vocab.spm", "vocab.spm"]
DECODER = [*VOCABS, "-b", 1, "--skip-cost", "--cpu-threads", 1, "--quiet", "--quiet-translation"]
LABELS = ["Name:", "MeanAbs:", "stddevAbs:", "Mean:", "stddev:", "MaxAbs:"]


@pytest.fixture(scope="module")
def folder(tolka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    write_corpus(folder, 70)
    marian(tolka, folder, *STUDENT.split(), *VOCABS, "--seed", 1)
    (folder / "lex").write_text("a a 1\n")
    return folder


@pytest.fixture
def decode(tolka, folder):
    return lambda model, *flags, **options: tolka.run(
        "marian-decoder", "-m", model, *DECODER, *flags, cwd=folder, **options
    )


def statistics(done):
    """By name, a row of five numbers for each product. Like Mozilla's script, it bears no other line."""
    assert done.status == 0, done.error
    found = defaultdict(list)
    for words in map(str.split, done.error.splitlines()):
        assert words[::2] == LABELS
        found[words[1].removeprefix("F0::")].append(list(map(float, words[3::2])))
    return {name: np.array(rows) for name, rows in found.items()}


def alpha_names(tensors):
    return {f"{name}_QuantMultA" for name in tensors if name == "Wemb" or "_W" in name[-3:]}


def items_of(data):
    """The type and the padded payload of each tensor in a .bin."""
    [count] = struct.unpack_from("<Q", data, 8)
    headers = list(struct.iter_unpack("<4Q", data[16 : 16 + 32 * count]))
    names = data[16 + 32 * count :].split(b"\0", count)[:count]
    place = len(data) - sum(size for *_, size in headers)
    items = {}
    for name, (_, code, _, size) in zip(names, headers, strict=True):
        items[name.decode()] = (code, data[place : place + size])
        place += size
    return items


@pytest.mark.parametrize("shortlist", [[], ["--shortlist", "lex", "false"], ["--shortlist", "lex", 50]])
def test_every_product_is_described_and_the_translations_stay(decode, folder, shortlist):
    done, again = (decode("model.npz", "-i", "src", *shortlist, "--dump-quantmult") for _ in range(2))
    assert done.lines == decode("model.npz", "-i", "src", *shortlist).lines
    assert done.error == again.error
    found = statistics(done)
    assert found.keys() == alpha_names(load_npz(folder / "model.npz"))
    # The output layer too takes a whole batch at each step.
    assert len(found["Wemb_QuantMultA"]) == len(found["decoder_l2_ffn_W2_QuantMultA"])


def test_the_numbers_are_those_of_the_products_inputs(decode, folder):
    ids = [7, 20, 0]
    tensors = load_npz(folder / "model.npz")
    angles = np.arange(3)[:, None] * 10000 ** -(np.arange(32) / 31)
    x = 8 * tensors["Wemb"][ids] + np.hstack([np.sin(angles), np.cos(angles)])
    rules = sentencepiece.SentencePieceProcessor(str(folder / "vocab.spm"))
    text = " ".join(rules.id_to_piece(ids[:2])).encode()
    found = statistics(decode("model.npz", "--no-spm-encode", "--dump-quantmult", text=text))
    expected = [abs(x).mean(), abs(x).std(), x.mean(), x.std(), abs(x).max()]
    for letter in "qkv":
        [row] = found[f"encoder_l1_self_W{letter}_QuantMultA"]
        assert row == pytest.approx(expected, rel=1e-4)


def test_tied_layers_share_their_names(decode, folder):
    tensors = {
        name: each for name, each in load_npz(folder / "model.npz").items() if "decoder_l2" not in name
    }
    np.savez(folder / "tied.npz", **with_options(tensors, transformer_tied_layers=[1, 1]))
    assert statistics(decode("tied.npz", "-i", "src", "--dump-quantmult")).keys() == alpha_names(tensors)


def test_a_model_with_alphas_runs_and_is_converted_to_firefoxs_form(tolka, decode, folder):
    tensors = load_npz(folder / "model.npz")
    alphas = {name: np.float32([10 + i]) for i, name in enumerate(sorted(alpha_names(tensors)))}
    alphas["none_QuantMultA"] = alphas["Wemb_QuantMultA"]
    np.savez(folder / "alphas.npz", **tensors, **alphas)
    assert decode("alphas.npz", "-i", "src").lines == decode("model.npz", "-i", "src").lines

    flags = ["--from", "alphas.npz", "--to", "alphas.bin", "--gemm-type", "intgemm8"]
    assert tolka.run("marian-conv", *flags, cwd=folder).lines == []
    items = items_of((folder / "alphas.bin").read_bytes())
    assert items.keys() == tensors.keys() | alphas.keys()
    expected = items_of(firefox_model(tensors)[0])
    assert all(items[name] == expected[name] for name in tensors.keys() - {OPTIONS})
    assert items["none_QuantMultA"][1][:4] == alphas["none_QuantMultA"].tobytes()

    assert tolka.run("marian-conv", "-f", "alphas.bin", "-t", "back.npz", cwd=folder).lines == []
    back = load_npz(folder / "back.npz")
    assert all(back[name].item() == pytest.approx(alpha.item()) for name, alpha in alphas.items())
