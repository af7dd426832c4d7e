"""`tolka train_gpt2`: its lines, files and resuming. test_train_gpt2_peer.py checks its sums."""

import re
import signal

import numpy as np
import pytest
from safetensors.numpy import load_file
from support.llmc_training import (
    VOCABULARY,
    command,
    steps,
    train_gpt2,
    write_hellaswag,
    write_inputs,
    write_shard,
)
from support.peer_files import llmc_header, llmc_tokenizer
from support.program import PATIENCE


@pytest.fixture
def folder(tmp_path):
    write_inputs(tmp_path)
    return tmp_path


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def test_it_learns_and_prints_llmcs_lines(tolka, folder, device):
    (folder / "gpt2_tokenizer.bin").write_bytes(
        llmc_tokenizer([bytes([65 + i]) for i in range(VOCABULARY)], 49)
    )
    write_hellaswag(folder, [([0, 7], [[1], [14, 21], [3], [14, 2]], answer) for answer in (1, 1, 0)])
    flags = (
        f"--device {device} -x 400 -l 0.02 -u 10 -q 0 -v 250 -s 1000 -g 9 -h 1 -o log -n 1000 -z 1 -w 0 -r 0"
    )
    done = tolka.run(*command(flags), cwd=folder)
    output = "\n".join(done.lines)
    assert "no effect here: -w" in done.error
    lines = steps(output)
    assert len(lines) == 400 and lines[-1]["loss"] < 0.05
    assert np.isnan(lines[127]["loss_z"]) and np.isfinite(lines[128]["norm_z"])
    assert re.search(
        r"val loss 0\.0\d{5}\nHellaSwag: 2/3 = 0\.666667\ngenerating:\n---\nGNU\\cjqF\n---\n", output
    )
    assert re.fullmatch(r"total average iteration time: \d+\.\d{6} ms", done.lines[-1])
    log = (folder / "log/main.log").read_text().splitlines()
    assert log[1] == f"s:0 trl:{lines[0]['loss']:.4f} lr:0.002000 norm:{lines[0]['norm']:.2f}"
    others = [line.rsplit(":", 1)[0] for line in log if "trl" not in line]
    assert others == ["s:0 tel", "s:250 tel", "s:250 eval", "s:400 tel", "s:400 eval"]
    assert tolka.run(
        "generate", "-m", "log", "-p", "AH", "--temperature", 0, "--max-length", 2, cwd=folder
    ).lines == ["OV"]


def test_one_epoch_is_the_default_and_samples_need_no_tokenizer(tolka, folder):
    output = train_gpt2(tolka, folder, "-d 64 -v 0 -g 4 -h 1")
    assert len(steps(output)) == (200 + 97 + 140) // 64
    assert re.search(r"---\n(\d+ ){3}\n---", output) and "val loss" not in output


def test_overfitting_repeats_the_first_validation_batch(tolka, folder):
    output = train_gpt2(tolka, folder, "-a 1 -l 0 -x 3 -m 1 -s 0")
    loss = float(re.search(r"val loss (\S+)", output)[1])
    assert [line["loss"] for line in steps(output)] == pytest.approx([loss] * 3, abs=1e-5)


def test_old_checkpoints_are_removed_unless_they_are_major(tolka, folder):
    train_gpt2(tolka, folder, "-x 12 -o log -n 2 -nk 2 -nm 4")
    assert names_in(folder / "log") == sorted(
        ["main.log"]
        + [
            name.format(step)
            for step in (4, 8, 10, 12)
            for name in ("DONE_{:08}", "model_{:08}.bin", "state_{:08}.safetensors")
        ]
    )


def test_a_resumed_run_equals_an_unbroken_one(tolka, folder):
    flags = "-x 140 -d 64 -l 0.01 -c 0.1 -q 0.1 -sg 1 -o log -n 65 -y 1 -s 0 -v 0"
    whole = train_gpt2(tolka, folder, flags)
    model = (folder / "log/model_00000140.bin").read_bytes()
    (folder / "log/DONE_00000140").unlink()
    (folder / "log/model_00000140.bin").write_bytes(b"cut short")
    assert steps(train_gpt2(tolka, folder, flags)) == steps(whole)[130:]
    assert (folder / "log/model_00000140.bin").read_bytes() == model
    assert len((folder / "log/main.log").read_text().splitlines()) == 150


def test_an_outlier_is_skipped(tolka, folder):
    tokens = 7 * np.arange(32 * 400 + 1) % VOCABULARY
    tokens[-30:] = 0
    write_shard(folder / "long.bin", tokens)
    output = train_gpt2(tolka, folder, "-i long.bin -x 800 -l 0.01 -sl 8 -v 0 -s 0")
    assert re.search(r"skipping update due to loss z-score of 1\d\.\d{6}\nstep", output)


def test_a_state_of_llmcs_resumes(tolka, folder):
    flags = "-x 8 -l 0.01 -o log -n 4 -y 1"
    whole = train_gpt2(tolka, folder, flags)
    own = load_file(folder / "log/state_00000004.safetensors")
    names = ["embedding.weight", "positions.weight"]
    for parts in (
        "self.norm",
        "self.query self.key self.value",
        "self.out",
        "feed_forward.norm",
        "feed_forward.in",
        "feed_forward.out",
    ):
        names += [
            f"{i}.{part}.{kind}" for kind in ("weight", "bias") for i in range(2) for part in parts.split()
        ]
    payload = b""
    for buffer in ("first_moments", "second_moments", "weights"):
        tensors = [own[f"{buffer}/decoder.{name}"] for name in (*names, "norm.weight", "norm.bias")]
        tensors[0] = np.pad(tensors[0], [(0, 128 - VOCABULARY), (0, 0)])
        payload += b"".join(tensor.tobytes() for tensor in tensors)
    for file in ("state_00000004.safetensors", "DONE_00000008"):
        (folder / "log" / file).unlink()
    state = folder / "log/state_00000004_00000.bin"
    for header, size, words in (
        ((1, 8), len(payload), "8 processes"),
        ((1, 1), 1000, "state_00000004_00000.bin"),
    ):
        state.write_bytes(llmc_header(20240527, *header, 0, 1) + payload[:size])
        assert tolka.run(*command(flags), cwd=folder).failed(words)
    state.write_bytes(llmc_header(20240527, 1, 1, 0, 1) + payload)
    assert [line["loss"] for line in steps(train_gpt2(tolka, folder, flags))] == [
        line["loss"] for line in steps(whole)[4:]
    ]


def test_sigterm_leaves_a_checkpoint(tolka, folder):
    with tolka.start(*command("-x 99999999 -o log -n 9999999"), cwd=folder) as process:
        try:
            assert any(line.startswith(b"step") for line in process.stdout)
            process.terminate()
            process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGTERM
    assert len(list(folder.glob("log/DONE_*"))) == 1


@pytest.mark.parametrize(
    ("flags", "words", "status"),
    [
        ("-pn 2", "-pn", 2),
        ("-pn 2 -pi tcp", "-ps", 2),
        ("-z 2", "-z", 2),
        ("-l fast", "-l", 2),
        ("-b 4x", "-b", 2),
        ("-xx 1", "no flag -xx", 2),
        ("-x", "needs a value", 2),
        ("-d 40", "multiple", 2),
        ("-t 17", "only 16 positions", 2),
        ("-e d13", "d12", 2),
        ("-k step", "wsd", 2),
        ("-n 5", "-o", 2),
        ("-b 8", "has 100 tokens", 1),
        ("-i none_*.bin", "no file matches", 1),
        ("-e val.bin", "val.bin", 1),
    ],
)
def test_wrong_usage_is_named(tolka, folder, flags, words, status):
    assert tolka.run(*command(flags), cwd=folder).failed(words, status=status)


def test_a_run_with_no_finite_step_fails_and_saves_nothing(tolka, folder):
    train_gpt2(tolka, folder, "-x 1 -o first -n 1")
    model = (folder / "first/model_00000001.bin").read_bytes()
    (folder / "nan.bin").write_bytes(model[:1024].ljust(len(model), b"\xff"))
    done = tolka.run(*command("-e nan.bin -x 4 -v 0 -s 0 -o log -n 2"), cwd=folder)
    assert done.failed("diverged")
    assert names_in(folder / "log") == ["main.log"]
