"""Includes follow the table of docs/architecture.md."""

import graphlib
import re

from support.program import ROOT

LAYERS = {folder.name for folder in (ROOT / "src").iterdir()}


def layers_used_by(layer):
    texts = [
        file.read_text()
        for file in (ROOT / "src" / layer).glob("**/*")
        if file.suffix in (".cc", ".h", ".cu", ".cuh")
    ]
    return set(re.findall(r'^#include "(\w+)/', "".join(texts), re.MULTILINE)) & LAYERS - {layer}


def test_no_layer_includes_one_above_it():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    depths = {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`src/(\w+)`", row)}
    assert depths.keys() == LAYERS
    upward = [
        (layer, used) for layer in LAYERS for used in layers_used_by(layer) if depths[used] < depths[layer]
    ]
    assert upward == []


def test_layers_of_one_row_form_no_cycle():
    order = graphlib.TopologicalSorter({layer: layers_used_by(layer) for layer in LAYERS}).static_order()
    assert set(order) == LAYERS


def test_the_commands_and_the_peers_programs_know_nothing_of_each_other():
    assert "compat" not in layers_used_by("cli")
    assert "cli" not in layers_used_by("compat")
