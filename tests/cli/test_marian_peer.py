"""Marian's files, against pymarian."""

import gzip
import random
import shutil

import numpy as np
import pytest
import sentencepiece
from support.marian_peer import pymarian, sentence_pairs, train
from support.program import lines_of, text_of

pytestmark = pytest.mark.peer
pytest.importorskip("pymarian")

JOINT = "--vocabs vocab.spm vocab.spm --tied-embeddings-all"
SSRU = "--transformer-decoder-autoreg rnn --dec-cell ssru --transformer-ffn-activation relu"
PRE_NORM = "--transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n"
KINDS = {
    "post-norm": JOINT,
    "ssru": f"{JOINT} {SSRU} --after 600u",
    "pre-norm": f"{JOINT} {PRE_NORM}",
    "split-ssru": f"--vocabs src.spm trg.spm --tied-embeddings {SSRU} {PRE_NORM}",
    "words": "--vocabs src.yml trg.yml --transformer-postprocess-emb nd --transformer-ffn-activation gelu "
    "--transformer-decoder-dim-ffn 64 --output-omit-bias",
    "rms": "--vocabs vocab.spm vocab.spm --tied-embeddings-src --transformer-postprocess dar "
    "--dec-depth 3 --transformer-tied-layers 1 2 1",
}
SOURCES, TARGETS = sentence_pairs(200, seed=2)
ONE_BY_ONE = ["--mini-batch", 1, "--maxi-batch", 1]  # Marian's length limit and shortlist are its batch's.
FLOAT32 = ["--precision", "float32"]


@pytest.fixture
def trained(request):
    return lambda kind: train(request.config.cache.mkdir("marian"), KINDS[kind])


@pytest.fixture
def scorers(tolka, tmp_path):
    """Each gives the log-probabilities of the same pairs."""

    class Scorers:
        def __init__(self):
            self.use(SOURCES[:60], TARGETS[:60])

        def use(self, sources, targets):
            (tmp_path / "source").write_bytes(text_of(sources))
            (tmp_path / "target").write_bytes(text_of(targets))

        def ours(self, model):
            flags = ["--source", tmp_path / "source", "--target", tmp_path / "target", *FLOAT32]
            return np.array(tolka.run("score", "-m", model, *flags).lines, float)

        def theirs(self, model, vocabularies):
            files = [tmp_path / "source", tmp_path / "target"]
            vocabularies = [model.parent / name for name in vocabularies]
            return np.array(pymarian("score", "-m", model, "-v", *vocabularies, "-t", *files), float)

    return Scorers()


def vocabularies_of(kind):
    return KINDS[kind].split()[1:3]


def share_equal(ours, theirs):
    assert len(set(theirs)) > len(theirs) / 4, "the model says too little for a comparison"
    return np.mean([a == b for a, b in zip(ours, theirs, strict=True)])


@pytest.mark.parametrize("kind", KINDS)
def test_scores(trained, scorers, kind):
    folder = trained(kind)
    expected = scorers.theirs(folder / "model.npz", vocabularies_of(kind))
    assert scorers.ours(folder) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["post-norm", "ssru", "words"])
@pytest.mark.parametrize(("beam", "normalize"), [(1, 0), (4, 0), (6, 1)])
def test_beam_search(tolka, trained, kind, beam, normalize):
    folder = trained(kind)
    flags = ["-c", "model.npz.decoder.yml", "--beam-size", beam, "--normalize", normalize, *ONE_BY_ONE]
    theirs = pymarian("decode", *flags, cwd=folder, lines=SOURCES)
    ours = tolka.translate_raw(folder, SOURCES, "--beam", beam, "--length-penalty", normalize, *FLOAT32).lines
    assert share_equal(ours, theirs) >= 0.99


@pytest.mark.parametrize(("gemm_type", "error"), [("float32", 0), ("intgemm16", 0.02), ("intgemm8", 0.15)])
def test_binary_models(trained, scorers, tmp_path, gemm_type, error):
    """Rounded weights move a score a little. A matrix that is read the wrong way round moves it by tens."""
    folder = trained("split-ssru")
    pymarian("convert", "-f", folder / "model.npz", "-t", tmp_path / "model.bin", "--gemm-type", gemm_type)
    shutil.copy(folder / "src.spm", tmp_path / "srcvocab.xy.spm")
    shutil.copy(folder / "trg.spm", tmp_path / "trgvocab.xy.spm")
    assert np.abs(scorers.ours(tmp_path) - scorers.ours(folder)).mean() <= error


@pytest.mark.parametrize("form", ["text", "binary"])
def test_shortlists(tolka, trained, tmp_path, form):
    folder = trained("post-norm")
    for name in ("model.npz", "vocab.spm"):
        shutil.copy(folder / name, tmp_path)
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "vocab.spm"))
    names = [*pieces.id_to_piece(list(range(258, len(pieces)))), "NULL"]
    chance = random.Random(1)
    entries = [f"{b} {a} {chance.random():.7f}" for a in names for b in chance.sample(names, 30)]
    (tmp_path / "lex.s2t.gz").write_bytes(gzip.compress(text_of(entries)))
    shortlist = "lex.s2t.gz, 20, 8, 0.1"
    if form == "binary":
        flags = ["--shortlist", *shortlist.split(", "), "--dump-shortlist", "lex.bin"]
        pymarian("convert", *flags, "--vocabs", "vocab.spm", "vocab.spm", cwd=tmp_path)
        shortlist = "lex.bin, false"
    config = f"models: [model.npz]\nvocabs: [vocab.spm, vocab.spm]\nbeam-size: 2\nshortlist: [{shortlist}]\n"
    (tmp_path / "decoder.yml").write_text(config)
    ours = tolka.translate_raw(tmp_path, SOURCES, *FLOAT32).lines
    theirs = pymarian("decode", "-c", "decoder.yml", *ONE_BY_ONE, cwd=tmp_path, lines=SOURCES)
    assert share_equal(ours, theirs) >= 0.99
    assert share_equal(ours, tolka.translate_raw(folder, SOURCES, "--beam", 2, *FLOAT32).lines) < 0.8


def convert(tolka, model, folder, *flags):
    """Returns the vocabularies' names."""
    assert tolka.run("convert", "-m", model, "-o", folder, "--format", "marian", *flags).lines == []
    return (folder / "decoder.yml").read_text().split("vocabs: [")[1].split("]")[0].split(", ")


@pytest.mark.parametrize("kind", KINDS)
def test_marian_reads_its_own_models_as_we_write_them(tolka, trained, scorers, tmp_path, kind):
    vocabularies = convert(tolka, trained(kind), tmp_path / "out")
    expected = scorers.ours(trained(kind))
    assert scorers.theirs(tmp_path / "out/model.npz", vocabularies) == pytest.approx(expected, abs=1e-3)


def test_marian_reads_int8(tolka, trained, tmp_path):
    folder = trained("ssru")
    convert(tolka, folder, tmp_path / "out", "--precision", "int8")
    pymarian("convert", "-f", folder / "model.npz", "-t", tmp_path / "own.bin", "--gemm-type", "intgemm8")
    flags = ["-c", tmp_path / "out/decoder.yml", "--beam-size", 1]
    own = pymarian("decode", *flags, "-m", tmp_path / "own.bin", lines=SOURCES)
    assert share_equal(pymarian("decode", *flags, lines=SOURCES), own) >= 0.99


def test_marian_reads_a_model_of_transformers(tolka, shared, scorers, tmp_path):
    model = tmp_path / "out"
    data = [lines_of((shared / f"data/multi30k/test2016.{side}").read_bytes())[:30] for side in ("en", "de")]
    scorers.use(*data)
    vocabularies = convert(tolka, shared / "models/multi30k-en-de", model, "--approximate")
    assert scorers.theirs(model / "model.npz", vocabularies) == pytest.approx(scorers.ours(model), abs=1e-3)
    theirs = pymarian("decode", "-c", model / "decoder.yml", *ONE_BY_ONE, lines=data[0])
    assert tolka.translate_raw(model, data[0], *FLOAT32).lines == theirs
