"""Event files, as TensorBoard reads them."""

import json
import math
import subprocess

import pytest
from support.drivers import find_driver

pytestmark = pytest.mark.peer


@pytest.mark.parametrize("watching", [False, True])
def test_a_resumed_run_shows_each_step_once(tolka, tmp_path, watching):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    program = find_driver(tolka, "log_metrics")
    board = EventAccumulator(str(tmp_path), tensor_size_guidance={"scalars": 0, "text": 0})
    subprocess.run([program, tmp_path, "0", "250", "2.5"], check=True)
    if watching:
        board.Reload()
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-7])
    subprocess.run([program, tmp_path, "150", "300", "1.25"], check=True)
    board.Reload()

    def series(tag):
        return [(event.step, make_ndarray(event.tensor_proto).item()) for event in board.Tensors(tag)]

    assert series("train/loss") == [(step, 2.5 if step <= 150 else 1.25) for step in range(1, 301)]
    assert [math.isnan(value) for _, value in series("norm")] == [True] * 300
    assert series("sample") == [(step, ("a" * 200 + '\n"ü"').encode()) for step in (100, 200, 300)]
    assert set(board.PluginTagToContent("scalars")) == {"train/loss", "norm"}
    assert set(board.PluginTagToContent("text")) == {"sample"}

    entries = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    times = [(entry["step"], entry["time"]) for entry in entries if "norm" in entry]
    assert times == [(event.step, event.wall_time) for event in board.Tensors("norm")]
