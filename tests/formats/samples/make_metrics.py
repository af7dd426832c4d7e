"""Writes metrics/: tiny checkpoints that unbabel-comet saved, with its scores, and transformers' for MetricX.

Run it from the repository's root, with PYTHONPATH=tests.
"""

import json
import shutil
import tempfile
from pathlib import Path

import torch
import transformers
from support import families
from support.learned_metrics import COMETS, LINES, SAMPLES, ask_comet, ask_metricx, write_metricx

shutil.rmtree(SAMPLES, ignore_errors=True)
expected = {}
with tempfile.TemporaryDirectory() as name:
    work = Path(name)
    encoder = work / "samples/encoder"
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(
        families.SAMPLES / "xlm-roberta", max_position_embeddings=130, initializer_range=0.3, dtype="float32"
    )
    transformers.AutoModel.from_config(config).save_pretrained(encoder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(families.SAMPLES / "xlm-roberta")
    tokenizer.backend_tokenizer.save(str(encoder / "tokenizer.json"), pretty=False)
    shutil.copytree(encoder, SAMPLES / "encoder", ignore=shutil.ignore_patterns("*.safetensors"))
    for model, (kind, own) in COMETS.items():
        settings = {"pretrained_model": "samples/encoder", "hidden_sizes": [24, 10]} | own
        expected[model] = ask_comet(SAMPLES / model, LINES, kind, settings, cwd=work)["scores"]
    pairs = [line[:2] for line in LINES]
    expected["unite without references"] = ask_comet(SAMPLES / "unite", pairs, cwd=work)["scores"]
    expected["metricx"] = ask_metricx(write_metricx(work / "metricx"), LINES)
    expected["metricx without references"] = ask_metricx(work / "metricx", pairs)
rounded = {model: [round(score, 7) for score in scores] for model, scores in expected.items()}
(SAMPLES / "expected.json").write_text(json.dumps(rounded) + "\n")
