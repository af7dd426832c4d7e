"""Runs `tolka marian`, and reads Marian's log."""

import io
import re

import sentencepiece

from support.marian_peer import sentence_pairs
from support.program import text_of

COST = re.compile(
    r"^\[[-\d :]{19}\] Ep\. (\d+) : Up\. (\d+) : Sen\. ([\d,]+) : Cost (\d+\.\d{8})(.*?) : Time \d+\.\d\ds : "
    r"\d+\.\d\d words/s : gNorm (\d+\.\d{4})(?: : L\.r\. (\S+))?$",
    re.MULTILINE,
)
VALID = re.compile(
    r"\] \[valid\] Ep\. \d+ : Up\. (\d+) : (\S+) : (\S+) : (?:new best|stalled \d+ times \(last best)"
)

# The settings of Firefox's tiny student, and of its fine-tuning for int8.
STUDENT_MODEL = """
type: transformer
enc-depth: 6
dec-depth: 2
dim-emb: 256
transformer-dim-ffn: 1536
transformer-heads: 8
transformer-ffn-activation: relu
transformer-ffn-depth: 2
transformer-decoder-autoreg: rnn
dec-cell: ssru
dec-cell-base-depth: 2
dec-cell-high-depth: 1
enc-type: bidirectional
enc-cell: gru
enc-cell-depth: 1
transformer-preprocess: ""
transformer-postprocess: dan
transformer-postprocess-emb: d
transformer-guided-alignment-layer: last
transformer-no-projection: false
transformer-tied-layers: []
transformer-train-position-embeddings: false
"""
STUDENT_TRAINING = """
learn-rate: 0.0003
lr-warmup: 16000
lr-decay-inv-sqrt: 32000
lr-report: True
optimizer-params: [0.9, 0.98, 1e-09]
optimizer-delay: 2
clip-norm: 0
exponential-smoothing: True
quantize-bits: 8
mini-batch-fit: True
mini-batch: 1000
maxi-batch: 1000
max-length: 200
sentencepiece-alphas: [0.5, 0.5]
guided-alignment: 2
cost-type: ce-mean-words
disp-first: 10
disp-freq: 1000
save-freq: 5000
valid-freq: 5000
valid-mini-batch: 64
early-stopping: 20
beam-size: 1
normalize: 1
"""


def marian(tolka, folder, *flags, **options):
    """Returns standard error."""
    done = tolka.run("marian", "--cpu-threads", 1, *flags, cwd=folder, **options)
    assert done.status == 0, done.error
    return done.error


def costs(log):
    keys = {"epoch": int, "update": int, "sentences": str, "cost": float, "counts": str, "norm": float}
    return [
        {key: kind(word) for (key, kind), word in zip(keys.items(), words[:-1], strict=True)}
        | {"rate": float(words[-1] or "nan")}
        for words in COST.findall(log)
    ]


def validations(log):
    return {(int(update), metric): float(score) for update, metric, score in VALID.findall(log)}


def write_corpus(folder, count):
    """Writes src, trg, valid.tsv and a unigram vocab.spm. Returns the corpus as TSV with links."""
    sources, targets = sentence_pairs(400, seed=1)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sources + targets), model_writer=model, vocab_size=100, eos_id=0, unk_id=1,
        bos_id=-1, minloglevel=2, num_threads=1,
    )  # fmt: skip
    pairs = [f"{source}\t{target}" for source, target in zip(sources, targets, strict=True)]
    (folder / "vocab.spm").write_bytes(model.getvalue())
    for name, lines in {"src": sources[:count], "trg": targets[:count], "valid.tsv": pairs[:4]}.items():
        (folder / name).write_bytes(text_of(lines))
    return text_of(f"{pair}\t0-0" for pair in pairs[:count])


def firefox_flags(folder):
    (folder / "student.yml").write_text(STUDENT_MODEL)
    (folder / "training.yml").write_text(STUDENT_TRAINING)
    flags = "--model model.npz -c student.yml training.yml --tempdir . --vocabs vocab.spm vocab.spm -w 12000 "
    flags += "--devices 0 --valid-metrics chrf ce-mean-words bleu-detok --valid-sets valid.tsv "
    flags += "--valid-translation-output devset.out --valid-log valid.log --log train.log --shuffle batches "
    flags += (
        "--seed 1 --no-restore-corpus --valid-reset-stalled --sharding local --sync-sgd --quiet-translation "
    )
    return f"{flags} --overwrite --keep-best --tsv --tied-embeddings-all".split()
