"""Writes blocks/: a tiny model in each of Tolka's block formats, with transformers' logits for it.

Run it from the repository's root, with PYTHONPATH=tests, and only for a new version of the format.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from support import families, saved_families


def convert(model, folder, *flags):
    subprocess.run(["build/bin/tolka", "convert", "-m", model, "-o", folder, *flags], check=True)


for precision in ("int4", "fp8"):
    with tempfile.TemporaryDirectory() as scratch:
        folder = families.SAMPLES.parent / "blocks" / precision
        saved_families.save("llama", Path(scratch, "whole"), width=32)
        convert(Path(scratch, "whole"), folder, "--precision", precision)
        convert(folder, Path(scratch, "read"), "--format", "hf")
        results = saved_families.results_of(Path(scratch, "read"))
    expected = {
        "source": [],
        "target": results["target"],
        "outputs": results["outputs"][-1, :16].round(5).tolist(),
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
