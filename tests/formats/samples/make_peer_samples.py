"""Makes the folder peers/: tiny models from pymarian and CTranslate2, each with its engine's results.

Run it from tests/, with `python -m formats.samples.make_peer_samples`.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from support.marian_peer import pymarian, sentence_pairs, train
from support.peer_files import SAMPLES, load_npz, with_options
from support.program import text_of

SOURCES, TARGETS = sentence_pairs(8, seed=3)
POSITIONS = 32
TINY = "--dim-emb 16 --transformer-dim-ffn 16 --transformer-heads 2 --enc-depth 1 --dec-depth 1"
TINY += " --vocabs src.yml trg.yml --tied-embeddings --learn-rate 0.01 --after 600u"


def write_expected(folder: Path, scores: list[float], translations: list[str]) -> None:
    results = {"sources": SOURCES, "targets": TARGETS, "scores": scores, "translations": translations}
    (folder / "expected.json").write_text(json.dumps(results, ensure_ascii=False) + "\n")


def make_marian(scratch: Path, folder: Path) -> None:
    trained = train(scratch, f"{TINY} --transformer-decoder-autoreg rnn --dec-cell ssru")
    folder.mkdir(parents=True)
    for name in ("model.npz", "model.npz.decoder.yml", "src.yml", "trg.yml"):
        shutil.copy(trained / name, folder)
    (scratch / "sources").write_bytes(text_of(SOURCES))
    (scratch / "targets").write_bytes(text_of(TARGETS))
    flags = ["-m", "model.npz", "-v", "src.yml", "trg.yml", "-t", scratch / "sources", scratch / "targets"]
    scores = [float(line) for line in pymarian("score", *flags, cwd=folder)]
    flags = ["-c", "model.npz.decoder.yml", "--mini-batch", 1]
    write_expected(folder, scores, pymarian("decode", *flags, cwd=folder, lines=SOURCES))


class Converter(ctranslate2.converters.MarianConverter):
    def _load(self) -> Any:
        """With fewer positions, as their table would be most of the file."""
        spec = super()._load()
        for stack in (spec.encoder, spec.decoder):
            stack.position_encodings.encodings = stack.position_encodings.encodings[:POSITIONS]
        return spec


def make_ct2(scratch: Path, folder: Path) -> None:
    trained = train(scratch, TINY)
    # The converter cannot read the padding after the options.
    np.savez(trained / "model.npz", **with_options(load_npz(trained / "model.npz")))
    vocabularies = [str(trained / name) for name in ("src.yml", "trg.yml")]
    Converter(str(trained / "model.npz"), vocabularies).convert(str(folder))
    peer = ctranslate2.Translator(str(folder))
    sources, targets = ([line.split() for line in lines] for lines in (SOURCES, TARGETS))
    scores = [sum(result.log_probs) for result in peer.score_batch(sources, targets)]
    write_expected(
        folder,
        scores,
        [" ".join(r.hypotheses[0]) for r in peer.translate_batch(sources, max_decoding_length=POSITIONS)],
    )


if __name__ == "__main__":
    shutil.rmtree(SAMPLES, ignore_errors=True)
    with tempfile.TemporaryDirectory() as temporary:
        make_marian(Path(temporary), SAMPLES / "marian")
        make_ct2(Path(temporary), SAMPLES / "ct2")
