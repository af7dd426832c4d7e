"""Has unbabel-comet save a model with a random head, and score with it, in its own environment.

Standard input has JSON: the folder, the class, its settings, and the samples. The scores are printed.
"""

import contextlib
import json
import sys
import time
from pathlib import Path

import comet
import pytorch_lightning
import torch
import yaml


def save(folder, kind, settings):
    torch.manual_seed(1)
    model = getattr(comet.models, kind)(**settings)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if name.startswith("layerwise_attention"):
                parameter += 0.3 * torch.randn_like(parameter)
            if name.startswith("estimator") and parameter.ndim == 2:
                parameter *= 2
    trainer = pytorch_lightning.Trainer(accelerator="cpu", logger=False)
    trainer.strategy.connect(model)
    trainer.save_checkpoint(folder / "checkpoints/model.ckpt")
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def main():
    job = json.load(sys.stdin)
    folder = Path(job["folder"])
    with contextlib.redirect_stdout(sys.stderr):
        if not folder.exists():
            save(folder, job["kind"], job["settings"])
        model = comet.load_from_checkpoint(folder / "checkpoints/model.ckpt")
        start = time.perf_counter()
        scores = model.predict(job["samples"], job.get("batch_size", 16), gpus=0, progress_bar=False).scores
    print(json.dumps({"scores": scores, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
