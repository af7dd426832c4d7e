"""Tiny learned metrics with random weights, and their peers' scores."""

import json
import shutil
import subprocess

import numpy as np
from safetensors.numpy import load_file, save_file

from support import families, peer_packages
from support.models import edit_json
from support.program import ROOT, text_of

SAMPLES = families.SAMPLES.with_name("metrics")
SCORE_TOKEN = 250089
COMETS = {
    "comet": ("RegressionMetric", {"layer_transformation": "sparsemax", "layer_norm": False}),
    "comet-qe": ("ReferencelessRegression", {"final_activation": "Sigmoid", "hidden_sizes": [7]}),
    "kiwi": ("UnifiedMetric", {"input_segments": ["mt", "src"], "layer_transformation": "softmax"}),
    "unite": ("UnifiedMetric", {"sent_layer": 1}),
}
# A source, a translation and a reference. The last is too long for any of the models.
LINES = [
    ("the cat sat", "the café", "then 42 more"),
    ("Hello", "Hello", "Hello"),
    ("more and more, then the rest.", "", "the more"),
    ("the " * 900, "more " * 70 + "then", "café " * 50 + "the"),
]
LINES = [tuple(text.strip() for text in line) for line in LINES]


def ask_comet(folder, lines, kind=None, settings=None, cwd=None, **more):
    samples = [dict(zip(("src", "mt", "ref"), line, strict=False)) for line in lines]
    job = {"folder": str(folder), "kind": kind, "settings": settings, "samples": samples} | more
    # Its own folder must not be on the path, as it has a module called models.
    command = [peer_packages.comet_python(), "-P", ROOT / "tests/support/comet_peer.py"]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ask_metricx(folder, lines):
    """As its predict.py does, with the logits of transformers' mT5."""
    import torch
    import transformers

    model = transformers.MT5ForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    scores = []
    for line in lines:
        text = " ".join(map(": ".join, zip(("source", "candidate", "reference"), line, strict=False)))
        tokens = tokenizer(text.strip(), max_length=1536, truncation=True, return_tensors="pt").input_ids[
            :, :-1
        ]
        with torch.no_grad():
            logits = model(tokens, decoder_input_ids=torch.zeros(1, 1, dtype=torch.long)).logits
        scores.append(logits[0, 0, SCORE_TOKEN].clamp(0, 25).item())
    return scores


def write_metricx(folder):
    """The sample mT5 with the whole vocabulary, and an output layer that gives scores in MetricX's range."""
    shutil.copytree(families.SAMPLES / "mt5", folder)
    weights = load_file(folder / "model.safetensors")
    small = weights["shared.weight"]
    weights = {name: value for name, value in weights.items() if value.shape != small.shape}
    weights["shared.weight"] = np.pad(small, ((0, 250112 - len(small)), (0, 0)))
    weights["lm_head.weight"] = np.zeros_like(weights["shared.weight"])
    weights["lm_head.weight"][SCORE_TOKEN] = -3 * small[0] / np.linalg.norm(small[0])
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    edit_json(
        folder / "config.json",
        architectures=["MT5ForRegression"],
        vocab_size=250112,
        tie_word_embeddings=False,
    )
    return folder


def copy_metric(name, folder):
    """With its tokenizer."""
    if name == "metricx":
        return write_metricx(folder / name)
    shutil.copytree(SAMPLES / name, folder / name)
    return shutil.copytree(SAMPLES / "encoder", folder / name, dirs_exist_ok=True)


def line_scores(tolka, metric, lines, folder, *more, **options):
    """By `tolka evaluate`. The lines have a reference, or none."""
    flags = ["--metric", metric, "--line-scores", folder / "scores.tsv", *more]
    for flag, texts in zip(("--source", "--input", "--reference"), zip(*lines, strict=True), strict=False):
        (folder / flag[2:]).write_bytes(text_of(texts))
        flags += [flag, folder / flag[2:]]
    done = tolka.run("evaluate", *flags, **options)
    assert done.status == 0, done.error
    return [float(row.split("\t")[2]) for row in (folder / "scores.tsv").read_text().splitlines()[1:]]
