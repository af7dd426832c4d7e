"""Trains tiny models with pymarian, and runs it."""

import hashlib
import io
import random
import shutil
import subprocess
import sys

import sentencepiece

from support.program import PATIENCE, lines_of, text_of

SIZES = "--type transformer --dim-emb 64 --transformer-dim-ffn 128 --transformer-heads 4"
SIZES += " --enc-depth 2 --dec-depth 2"
SCHEDULE = "--after 250u --mini-batch 16 --learn-rate 0.002 --seed 1 --shuffle none"


def pymarian(command, *arguments, cwd=None, lines=None):
    program = shutil.which("pymarian", path=f"{sys.prefix}/bin") or "pymarian"
    if command not in ("convert", "vocab"):
        arguments = (*arguments, "--cpu-threads", 1, "--workspace", 128)
    done = subprocess.run(
        [program, command, *map(str, arguments)], input=text_of(lines or []), cwd=cwd, capture_output=True,
        timeout=PATIENCE, check=False,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    return lines_of(done.stdout + b"\n" * (command == "vocab"))  # Its last line has no end.


def sentence_pairs(count, seed):
    """An invented language, and one that spells each of its words backwards and in capitals."""
    chance = random.Random(0)
    words = ["".join(chance.choices("aeiouäklmnst", k=chance.randint(2, 6))) for _ in range(40)]
    words += ['"', ":", "#", "null", "\\", "?", "'s", "-"]  # YAML has rules for these.
    chance.seed(seed)
    sentences = [chance.choices(words, k=chance.randint(1, 7)) for _ in range(count)]
    return [" ".join(s) for s in sentences], [" ".join(w[::-1].upper() for w in s) for s in sentences]


def train_pieces(lines, size):
    """As Firefox's: with byte fallback, and with Marian's ids."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=size, byte_fallback=True, eos_id=0,
        unk_id=1, bos_id=-1, minloglevel=2, num_threads=1, model_type="bpe",
    )  # fmt: skip
    return model.getvalue()


def train(cache, flags):
    """The folder of a model that was trained with these flags, now or in an earlier run."""
    arguments = flags.split()
    defaults = f"{SIZES} {SCHEDULE}".split()
    for key, value in zip(defaults[::2], defaults[1::2], strict=True):
        arguments += [] if key in arguments else [key, value]
    folder = cache / hashlib.sha256(" ".join(arguments).encode()).hexdigest()[:12]
    if (folder / "model.npz.decoder.yml").exists():
        return folder
    folder.mkdir(exist_ok=True)
    sources, targets = sentence_pairs(4000, seed=1)
    (folder / "train.src").write_bytes(text_of(sources))
    (folder / "train.trg").write_bytes(text_of(targets))
    for name, lines, size in (
        ("vocab", sources + targets, 360),
        ("src", sources, 320),
        ("trg", targets, 328),
    ):
        if f"{name}.spm" in arguments:
            (folder / f"{name}.spm").write_bytes(train_pieces(lines, size))
    pymarian(
        "train", "--model", "model.npz", "--train-sets", "train.src", "train.trg", *arguments, cwd=folder
    )
    return folder
