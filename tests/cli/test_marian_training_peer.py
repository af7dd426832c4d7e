"""`tolka marian` against pymarian, from the same weights and on the same batches."""

import random
import shutil

import numpy as np
import pytest
from support.marian_peer import SIZES, pymarian, sentence_pairs, train_pieces
from support.marian_training import costs, firefox_flags, marian, validations, write_corpus
from support.peer_files import load_npz
from support.program import text_of

pytestmark = pytest.mark.peer
pytest.importorskip("pymarian")

COMMON = f"{SIZES} --train-sets src trg --vocabs vocab.spm vocab.spm --seed 1 --shuffle none --disp-freq 1"
COMMON += " --lr-report --learn-rate 0.0005 --mini-batch 16 --maxi-batch 4 --log log --quiet"
STUDENT = "--transformer-decoder-autoreg rnn --dec-cell ssru --transformer-ffn-activation relu"
PRE_NORM = "--transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n"
VALID = "--valid-sets valid.src valid.trg --valid-mini-batch 1 --quiet-translation"
# The options of the model, and those of its training.
KINDS = {
    "defaults": ("--tied-embeddings-all", ""),
    "base": (
        "--task transformer-base",
        "--transformer-dropout 0 --mini-batch-fit false --lr-warmup 10 --lr-decay-inv-sqrt 20",
    ),
    "pre-norm": (
        f"{PRE_NORM} --tied-embeddings-src",
        "--mini-batch-words 100 --maxi-batch-sort src --optimizer-params 0.8 0.9 0.01 0.5 --clip-norm 0 "
        "--normalize-gradient --cost-type ce-mean --lr-warmup 500t --lr-warmup-start-rate 0.0001 "
        "--lr-decay-inv-sqrt 5 15",
    ),
    "unsorted": (
        "--transformer-postprocess-emb nd --transformer-ffn-activation gelu",
        "--maxi-batch-sort none --max-length 8 --cost-type perplexity --data-weighting word-weights "
        "--data-weighting-type word",
    ),
    "cropped": ("--tied-embeddings", "--max-length 6 --max-length-crop --lr-warmup 7 --lr-warmup-cycle"),
    "guided": (
        f"--tied-embeddings-all {STUDENT} --transformer-guided-alignment-layer 1",
        "--guided-alignment links --guided-alignment-weight 1 --data-weighting weights --clip-norm 5",
    ),
    "student": (
        f"--tied-embeddings-all {STUDENT}",
        "--guided-alignment links --data-weighting weights --exponential-smoothing --quantize-bits 8 "
        "--sync-sgd --optimizer-delay 2 --clip-norm 0 --cost-type ce-mean-words --label-smoothing 0.1",
    ),
    "four-bits": (f"{STUDENT} {PRE_NORM}", "--quantize-bits 4 --sync-sgd --exponential-smoothing 1"),
}


def merged(*texts):
    """A later flag replaces an earlier one, which Marian would refuse."""
    flags = {part.split()[0]: part for part in f" {' '.join(texts)}".split(" --")[1:]}
    return [word for part in flags.values() for word in f"--{part}".split()]


@pytest.fixture
def folders(tmp_path):
    """Marian's and Tolka's, with 300 pairs, so that 50 updates cross two ends of epochs."""
    import sentencepiece

    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    theirs.mkdir()
    sources, targets = sentence_pairs(300, seed=1)
    sources[5] = targets[9] = ""
    pieces = train_pieces(sources + targets, 420)
    encode = sentencepiece.SentencePieceProcessor(model_proto=pieces).encode
    sizes = [(len(encode(s)), len(encode(t))) for s, t in zip(sources, targets, strict=True)]
    chance = random.Random(1)
    files = {
        "src": sources,
        "trg": targets,
        "links": [
            " ".join(f"{i}-{j}" for i in range(s) for j in range(t) if abs(i / s - j / t) < 0.15)
            for s, t in sizes
        ],
        "weights": [f"{chance.uniform(0, 2):.2f}" for _ in sizes],
        "word-weights": [" ".join(f"{chance.uniform(0, 2):.2f}" for _ in range(max(t, 1))) for _, t in sizes],
        "valid.src": sources[10:50],
        "valid.trg": targets[10:50],
    }
    (theirs / "vocab.spm").write_bytes(pieces)
    for name, lines in files.items():
        (theirs / name).write_bytes(text_of(lines))
    shutil.copytree(theirs, ours)
    return theirs, ours


def first_weights(folder, flags):
    pymarian("train", *merged(COMMON, flags, "--model first.npz --after 1u --learn-rate 0"), cwd=folder)
    (folder / "log").unlink()
    return folder / "first.npz"


@pytest.mark.parametrize("kind", KINDS)
def test_fifty_updates(tolka, folders, kind):
    theirs, ours = folders
    model, training = KINDS[kind]
    checks = f"{VALID} --valid-freq 25 --valid-metrics cross-entropy ce-mean-words perplexity --after 50u"
    flags = merged(COMMON, model, training, checks, f"--pretrained-model {first_weights(theirs, model)}")
    pymarian("train", *flags, cwd=theirs)
    marian(tolka, ours, *flags)
    expected, actual = (costs((folder / "log").read_text()) for folder in folders)
    assert len(expected) == len(actual) == 50
    worst = max(abs(a["cost"] / e["cost"] - 1) for a, e in zip(actual, expected, strict=True))
    print(f"{kind}: the cost is within {worst:.1e}")
    assert worst < 0.01
    for key in ("epoch", "update", "sentences", "counts"):
        assert [line[key] for line in actual] == [line[key] for line in expected]
    for key, share in (("rate", 1e-4), ("norm", 0.01)):
        assert [line[key] for line in actual] == pytest.approx([line[key] for line in expected], rel=share)
    expected, actual = (validations((folder / "log").read_text()) for folder in folders)
    assert actual == pytest.approx(expected, rel=0.01)


def test_marian_scores_a_model_with_rms_norms_as_we_do(tolka, folders):
    """Its own gradient of that norm on a CPU is some 60 times too large, so its updates are no yardstick."""
    folder = folders[1]
    marian(tolka, folder, *merged(COMMON, VALID, "--transformer-postprocess dar --after 50u"))
    flags = "-m model.npz -v vocab.spm vocab.spm -t valid.src valid.trg --summary cross-entropy"
    score = float(pymarian("score", *flags.split(), cwd=folder)[0])
    assert validations((folder / "log").read_text()) == {
        (50, "cross-entropy"): pytest.approx(score, rel=1e-4)
    }


@pytest.mark.parametrize("flags", ["--tied-embeddings-all", f"{STUDENT} --transformer-depth-scaling"])
def test_first_weights_have_the_same_bounds(tolka, folders, flags):
    expected = load_npz(first_weights(folders[0], flags))
    marian(tolka, folders[1], *merged(COMMON, flags, "--after 1u --learn-rate 0"))
    actual = load_npz(folders[1] / "model.npz")
    assert actual.keys() == expected.keys()
    for name in expected.keys() - {"special:model.yml"}:
        assert actual[name].shape == expected[name].shape
        for measure in (np.max, np.min, np.std):
            assert measure(actual[name]) == pytest.approx(measure(expected[name]), rel=0.04), name


@pytest.mark.parametrize("vocabularies", ["vocab.spm vocab.spm", "src.yml trg.yml"])
def test_a_run_of_marians_goes_on_and_is_judged_alike(tolka, folders, vocabularies):
    folder = folders[0]
    metrics = (
        "--valid-metrics bleu bleu-segmented chrf --beam-size 4 --normalize 0.6 --valid-freq 1000"
        " --learn-rate 0.002"
    )
    flags = merged(
        COMMON, VALID, metrics, f"--vocabs {vocabularies} --tied-embeddings --disp-freq 100 --after 500u"
    )
    pymarian("train", *flags, cwd=folder)
    expected = validations((folder / "log").read_text())
    assert all(20 < score < 100 for score in expected.values())
    # The options come from model.npz.yml.
    marian(
        tolka, folder, "--after", "501u", "--learn-rate", 0, "--log", "ours", "--early-stopping-epsilon", 1
    )
    log = (folder / "ours").read_text()
    assert log.count("stalled 1 times") == 3
    actual = {(500, metric): score for (_, metric), score in validations(log).items()}
    assert actual == pytest.approx(expected, abs=0.1)
    sources = sentence_pairs(3, seed=1)[0]
    assert len(pymarian("decode", "-c", "model.npz.decoder.yml", cwd=folder, lines=sources)) == 3


@pytest.mark.parametrize("flags", ["", f"{STUDENT} --tied-embeddings-all --exponential-smoothing"])
def test_marians_optimizer_is_taken_over(tolka, folders, flags):
    theirs, ours = folders
    pymarian("train", *merged(COMMON, VALID, flags, "--after 1e"), cwd=theirs)
    (theirs / "log").unlink()
    shutil.copytree(theirs, ours, dirs_exist_ok=True)
    pymarian("train", "--after", "2e", cwd=theirs)
    marian(tolka, ours, "--after", "2e")
    expected, actual = ((folder / "log").read_text() for folder in folders)
    assert "with the optimizer in model.npz.optimizer.npz" in actual
    assert len(costs(actual)) == 19
    assert [line["cost"] for line in costs(actual)] == pytest.approx(
        [line["cost"] for line in costs(expected)], rel=1e-3
    )
    assert validations(actual) == pytest.approx(validations(expected), rel=1e-3)
    # Now Marian's optimizer belongs to older weights.
    (ours / "model.npz.optimizer.safetensors").unlink()
    marian(tolka, ours, "--after", "39u")
    assert "after update 38 from the start of its epoch, with a fresh" in (ours / "log").read_text()


def test_the_base_task_runs_unchanged(tolka, tmp_path):
    write_corpus(tmp_path, 8)
    flags = "--task transformer-base -t src trg -v vocab.yml vocab.yml --after 2u --disp-freq 1"
    assert len(costs(marian(tolka, tmp_path, *flags.split()))) == 2
    assert load_npz(tmp_path / "model.npz")["decoder_l6_ffn_W1"].shape == (512, 2048)


def test_marian_tensorboard_reads_a_firefox_student(tolka, tmp_path):
    parser = pytest.importorskip("marian_tensorboard.marian_tensorboard").MarianLogParser()
    corpus = write_corpus(tmp_path, 8)
    log = marian(tolka, tmp_path, *firefox_flags(tmp_path), text=corpus)
    found = {item[3]: item[4] for line in log.splitlines() for item in parser.parse_line(line)}
    assert found["dec-cell"] == "ssru" and found["dim-emb"] == "256"
    assert found["train/Cost"] == costs(log)[-1]["cost"]
    assert found["train/gradient_norm"] == costs(log)[-1]["norm"]
    assert found["train/learning_rate"] == pytest.approx(0.0003 / 16000)
    assert {metric: found[f"valid/{metric}"] for _, metric in validations(log)} == {
        metric: score for (_, metric), score in validations(log).items()
    }
