"""`tolka marian`: its files, schedules, resuming and refusals. The peer tests check its sums."""

import shutil
import signal
import sys

import numpy as np
import pytest
import sentencepiece
from support.marian_training import costs, firefox_flags, marian, validations, write_corpus
from support.peer_files import load_npz
from support.program import PATIENCE, text_of

TINY = ["--type", "transformer", "--dim-emb", 16, "--transformer-dim-ffn", 32, "--transformer-heads", 2]
TINY += ["--vocabs", "vocab.spm", "vocab.spm", "--mini-batch", 8, "--maxi-batch", 3, "--disp-freq", 1]
FILES = [*TINY, "-t", "src", "trg"]
VALID = ["--valid-sets", "src", "trg", "--beam-size", 1]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "train.tsv").write_bytes(write_corpus(folder, 60))
    return folder


@pytest.fixture
def folder(tmp_path, corpus):
    return shutil.copytree(corpus, tmp_path / "run")


def refused(tolka, folder, *flags, **options):
    return tolka.run("marian", "--cpu-threads", 1, *flags, cwd=folder, **options)


def test_it_learns_and_leaves_marians_files(tolka, folder, device):
    flags = [*FILES, *VALID, "-l", 0.004, "--seed", 1, "-a", "900u,500e", "--save-freq", 400, "--dim-emb", 32]
    flags += [
        "--valid-freq",
        450,
        "--valid-metrics",
        "bleu",
        "perplexity",
        "--keep-best",
        "--disp-freq",
        "1kt",
    ]
    done = tolka.run("marian", *flags, *(["-d", 0] if device == "cuda" else ["--cpu-threads"]), cwd=folder)
    assert done.status == 0, done.error
    assert validations(done.error)[900, "bleu"] > 60
    models = {
        "model.npz",
        "model.iter400.npz",
        "model.iter800.npz",
        "model.npz.best-bleu.npz",
        "model.npz.best-perplexity.npz",
    }
    others = {f"model.npz.{name}" for name in ("yml", "progress.yml", "optimizer.safetensors")}
    assert {file.name for file in folder.glob("model*")} == models | {
        f"{m}.decoder.yml" for m in models
    } | others
    sources, targets = ((folder / name).read_text().splitlines() for name in ("src", "trg"))
    lines = tolka.translate(folder / "model.npz.best-bleu.npz", sources).lines
    assert sum(a == b for a, b in zip(lines, targets, strict=True)) > 30


def test_a_tsv_file_with_no_vocabs_gets_a_joint_one(tolka, folder):
    flags = [*TINY[:8], "--tsv", "--after", "2u"]
    marian(tolka, folder, *flags, "-t", "valid.tsv")
    words = (folder / "valid.tsv").read_bytes().replace(b"\t", b" ")
    assert (folder / "valid.tsv.yml").read_bytes() == tolka.run("marian-vocab", text=words).output
    assert (folder / "model.npz.decoder.yml").read_text().count("valid.tsv.yml") == 2
    assert refused(tolka, folder, *flags, "-m", "other.npz", text=b"a\tb\n").failed("vocabs", status=2)


def test_another_encoding_and_float16_on_a_cpu_train_the_same_model(tolka, folder):
    def numbers(*flags):
        log = marian(tolka, folder, *FILES, *VALID, "--after", "3u", "--valid-freq", 3, "--seed", 1, *flags)
        return [line["cost"] for line in costs(log)], validations(log)

    expected = numbers()
    assert numbers("-m", "half.npz", "--fp16") == expected
    for file in (folder / "src", folder / "trg"):
        file.write_bytes(file.read_text().encode("latin-1"))
    assert numbers("-m", "latin.npz", "--encoding", "latin1") == expected


def test_a_firefox_student_trains_on_a_pipe_and_is_rounded(tolka, folder):
    flags = [*firefox_flags(folder), "--dim-emb", 32, "--transformer-dim-ffn", 32]
    log = marian(
        tolka, folder, *flags, text=(folder / "train.tsv").read_bytes() + b"a\tb\t0-99\nonly a source"
    )
    assert [line["sentences"] for line in costs(log)] == ["62"]
    assert list(validations((folder / "valid.log").read_text())) == [
        (1, "chrf"),
        (1, "ce-mean-words"),
        (1, "bleu-detok"),
    ]
    assert "links lie beyond" in log
    assert len((folder / "devset.out").read_text().splitlines()) == 4
    weights = load_npz(folder / "model.npz.best-chrf.npz")["decoder_l2_rnn_W"]
    levels = weights * 127 / np.abs(weights).max()
    assert np.allclose(levels, levels.round(), atol=1e-3)


@pytest.mark.parametrize(("precision", "share"), [("float32", 2e-3), ("float16", 1e-2)])
def test_a_gpu_trains_a_student_as_the_cpu_does(tolka, folder, gpu_problem, precision, share):
    if gpu_problem:
        pytest.skip(gpu_problem.strip())
    flags = "--tsv -t train.tsv --guided-alignment 2 --quantize-bits 8 --transformer-decoder-autoreg rnn "
    flags += (
        "--dec-cell ssru --transformer-dropout-attention 0.1 --transformer-dropout-ffn 0.1 --dropout-trg 0.1"
    )
    flags = [*TINY, *flags.split(), "--dim-emb", 64, "--seed", 1, "-a", 20, "--no-reload"]
    expected = costs(marian(tolka, folder, *flags))
    actual = costs(marian(tolka, folder, *flags, "--cpu-threads", 0, "-d", 0, "--precision", precision))
    assert len(expected) == 20
    assert [line["cost"] for line in actual] == pytest.approx([line["cost"] for line in expected], rel=share)


@pytest.mark.parametrize("shuffle", ["data", "batches"])
def test_a_resumed_run_equals_an_unbroken_one(tolka, folder, shuffle):
    flags = [
        *TINY,
        "--tsv",
        "-t",
        "train.tsv",
        "--shuffle",
        shuffle,
        "--guided-alignment",
        2,
        "--quantize-bits",
        8,
    ]
    flags += [
        "--sentencepiece-alphas",
        0.2,
        0.2,
        "--transformer-dropout",
        0.1,
        "--transformer-dropout-attention",
        0.1,
    ]
    flags += [
        "--dropout-src",
        0.1,
        "--exponential-smoothing",
        "--max-length",
        20,
        "--lr-warmup",
        "300t",
        "-l",
        0.01,
    ]
    # The seed comes from the clock, and later pieces take their options from model.npz.yml.
    first = marian(tolka, folder, *flags, "--after", "2u")
    log = first + "".join(marian(tolka, folder, "--after", end) for end in ("4u", "1e", "15u"))
    seed = first.split("with the seed ")[1].split()[0]
    whole = marian(
        tolka, folder, *flags, "--after", "15u", "--seed", seed, "-m", "whole.npz", "--cpu-threads", 3
    )
    assert [line | {"norm": 0, "rate": 0} for line in costs(log)] == [
        line | {"norm": 0, "rate": 0} for line in costs(whole)
    ]
    assert (folder / "model.npz").read_bytes() == (folder / "whole.npz").read_bytes()


def test_what_resuming_keeps_and_forgets(tolka, folder):
    flags = [*FILES, *VALID, "--valid-freq", 1, "-l", 0, "--early-stopping", 2, "--shuffle", "none"]

    def updates(*more):
        return [(line["update"], line["sentences"]) for line in costs(marian(tolka, folder, *flags, *more))]

    assert updates() == [(1, "8"), (2, "16"), (3, "24")]
    assert updates() == []
    assert updates("--valid-reset-stalled") == [(4, "32"), (5, "40")]
    assert updates("--valid-reset-all", "--no-restore-corpus") == [(6, "8"), (7, "16"), (8, "24")]
    assert updates("--no-optimizer-reload", "--early-stopping", 3) == [(9, "8")]
    assert updates("--no-reload", "--after-batches", 1) == [(1, "8")]
    assert updates("--after-batches", 2) == [(2, "16")]
    done = refused(tolka, folder, *flags, "--ignore-model-config", "--transformer-heads", 4)
    assert done.failed("cannot resume", "the number of heads")


@pytest.mark.parametrize(("rule", "updates"), [("first", 2), ("any", 2), ("all", 6)])
def test_early_stopping_goes_by_the_chosen_metrics(tolka, folder, rule, updates):
    flags = [
        "--valid-metrics",
        "perplexity",
        "ce-mean-words",
        "--early-stopping-epsilon",
        1000,
        0,
        "--valid-freq",
        1,
    ]
    log = marian(
        tolka, folder, *FILES, *VALID, *flags, "--early-stopping", 1, "--early-stopping-on", rule, "-a", 6
    )
    assert len(costs(log)) == updates


def test_sigterm_saves_even_while_the_pipe_is_silent(tolka, folder):
    flags = [
        "marian",
        "--cpu-threads",
        1,
        *TINY,
        "-t",
        "stdin",
        "--shuffle",
        "none",
        "--valid-sets",
        "valid.tsv",
    ]
    with tolka.start(*flags, cwd=folder) as process:
        try:
            process.stdin.write(text_of(["a\tb"] * 30))
            process.stdin.flush()
            assert any(b"Up. 3 " in line for line in process.stderr)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE) == 143
            assert b"[valid]" not in process.stderr.read()
        finally:
            process.kill()
    assert "batches: 3\n" in (folder / "model.npz.progress.yml").read_text()
    log = marian(tolka, folder, text=b"a\tb\n")
    assert [(line["update"], line["sentences"]) for line in costs(log)] == [(4, "25")]


def test_validation_scripts_run_with_no_shell(tolka, folder):
    (folder / "score.py").write_text(
        "import sys\nprint('noise', file=sys.stderr)\nassert sys.argv[1] == '$HOME; x'\n"
        "print(len(open(sys.argv[2]).readlines()) if sys.argv[2:] else 7.5)\n"
    )
    flags = [
        *FILES,
        *VALID,
        "--valid-metrics",
        "translation",
        "valid-script",
        "--valid-script-args",
        "$HOME; x",
    ]
    log = marian(tolka, folder, *flags, "--valid-script-path", f"{sys.executable} score.py", "-a", 1)
    assert validations(log) == {(1, "translation"): 60, (1, "valid-script"): 7.5}
    assert (folder / "model.npz.dev.npz.decoder.yml").exists()
    log = marian(
        tolka, folder, "--valid-script-path", "false", "-a", 2, "--valid-translation-output", "out.{E}.{U}"
    )
    assert "script failed" in log and "translation : nan : stalled 1 times (last best: 60)" in log
    assert (folder / "out.1.2").exists()
    assert refused(tolka, folder, "-a", 3).failed("model.npz.yml", "may not start a program", status=2)
    assert "script failed" in marian(tolka, folder, "-c", "model.npz.yml", "-a", 3)


def test_missing_vocabularies_are_made(tolka, folder):
    flags = [*TINY[:8], "-t", "src", "trg", "-a", 1, "--no-reload"]
    marian(tolka, folder, *flags)
    assert (folder / "trg.yml").read_text().startswith("</s>: 0\n<unk>: 1\n")
    options = ["--sentencepiece-options", "--model_type=bpe --user_defined_symbols=zzz"]
    log = marian(tolka, folder, *flags, "-v", "new.spm", "words", "--dim-vocabs", 50, 10, *options)
    assert "LOG(INFO)" not in log
    pieces = sentencepiece.SentencePieceProcessor(model_file=str(folder / "new.spm"))
    assert (len(pieces), pieces.id_to_piece([0, 1, 2])) == (50, ["</s>", "<unk>", "zzz"])
    assert len((folder / "words").read_text().splitlines()) == 10
    assert load_npz(folder / "model.npz")["decoder_Wemb"].shape == (10, 16)


def test_tolka_train_tunes_a_student_of_marians(tolka, folder):
    marian(tolka, folder, *FILES, "--transformer-decoder-autoreg", "rnn", "--dec-cell", "ssru", "-a", 1)
    flags = ["--source", "src", "--target", "trg", "--steps", 20, "--learning-rate", 0.01, "--device", "cpu"]
    assert tolka.run("train", "--from-model", "model.npz", *flags, "-o", "tuned", cwd=folder).status == 0
    before, after = (
        sum(map(float, tolka.run("score", "-m", model, *flags[:4], cwd=folder).lines))
        for model in ("model.npz", "tuned")
    )
    assert after > 0.95 * before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--type s2s", "only transformer"),
        ("--cpu-threads 0 --devices 0 1 --num-devices 3", "num-devices"),
        ("--optimizer sgd", "optimizer"),
        ("--lr-decay 0.5", "lr-decay"),
        ("--save-freq 1e", "save-freq"),
        ("--model missing/model.npz", "its folder"),
        ("--model model.bin", ".npz"),
        ("--transformer-dropout 0.1 --transformer-postprocess-emb nd", "transformer-postprocess-emb"),
        ("--valid-sets src trg --valid-metrics comet", "comet"),
        ("--valid-sets src trg --valid-translation-output ./trg", "also an input"),
        ("--tsv -t [] -t cat|", "no command is run"),
        ("-t [] -t stdin", "shuffle"),
        ("-t [] -t train.tsv --tsv --guided-alignment 3", "from 0 to 2"),
        ("-v [] -v a.yml b.yml --sentencepiece-alphas 0.5", "only a .spm"),
        ("-v [] -v a.yml vocab.spm --tied-embeddings-all", "cannot share embeddings"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tolka, folder, flags, words):
    assert refused(tolka, folder, *FILES, "-a", 1, *flags.split()).failed(words, status=2)
    assert not list(folder.glob("model*"))


@pytest.mark.parametrize(
    ("flags", "text", "words"),
    [
        ("", "a\tb\nc\td\te", "line 2: found 3 fields"),
        ("", "", "there are no lines"),
        ("--max-length 2", "a a a\tb", "more than 2 tokens"),
        ("--guided-alignment 0", "0-0 1:2\ta\tb", '"1:2" is not a link'),
        ("--data-weighting 2", "a\tb\t1\nc\td", "line 2: found 0 weights"),
        ("--data-weighting 2 --data-weighting-type word", "a\tb\t1 1 1 1 1", "found 5 weights"),
    ],
)
def test_bad_lines_are_named(tolka, folder, flags, text, words):
    done = refused(tolka, folder, *TINY, "--tsv", "--no-shuffle", *flags.split(), text=text.encode())
    assert done.failed(words)
