"""Writes families/: a tiny model of each family, with transformers' results for it.

Run it from the repository's root, with PYTHONPATH=tests.
"""

import json
import shutil

import torch
from support import families, saved_families

for name in families.NAMES:
    folder = families.SAMPLES / name
    shutil.rmtree(folder, ignore_errors=True)
    saved_families.save(name, folder, width=16, dtype=torch.float16)
    expected = saved_families.results_of(folder)
    expected["outputs"] = expected["outputs"][-2:, :16].round(5).tolist()
    (folder / "expected.json").write_text(json.dumps(expected))
    for file in folder.glob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False) + "\n")
