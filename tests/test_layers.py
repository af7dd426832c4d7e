"""Includes follow the table of docs/architecture.md."""

import re

from support.program import ROOT


def test_no_file_includes_a_layer_above_its_own():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    depths = {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`src/(\w+)`", row)}
    assert depths.keys() == {folder.name for folder in (ROOT / "src").iterdir()}
    upward = [
        f"{file.relative_to(ROOT)} includes {used}/"
        for layer, depth in depths.items()
        for file in (ROOT / "src" / layer).glob("**/*")
        if file.suffix in (".cc", ".h", ".cu", ".cuh")
        for used in re.findall(r'^#include "(\w+)/', file.read_text(), re.MULTILINE)
        if depths.get(used, depth) < depth
    ]
    assert upward == []
