"""Writes families/: a tiny model of each family, with transformers' results for it.

Run it from the repository's root, with PYTHONPATH=tests. Arguments pick some families.
"""

import json
import shutil
import sys

import torch
from support import families, saved_families

for name in sys.argv[1:] or [*families.NAMES, "reranker"]:
    folder = families.SAMPLES / name
    shutil.rmtree(folder, ignore_errors=True)
    if name == "reranker":
        saved_families.save("bert", folder, width=16, dtype=torch.float16, labels=1)
        expected = saved_families.relevance_of(folder)
    else:
        saved_families.save(name, folder, width=16, dtype=torch.float16)
        expected = saved_families.results_of(folder)
        expected["outputs"] = expected["outputs"][-2:, :16].round(5).tolist()
    (folder / "expected.json").write_text(json.dumps(expected))
    for file in folder.glob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False) + "\n")
