"""Training on several ranks follows one rank, and replicas answer as one model does."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import llmc_training, marian_training
from support.models import write_random_t5
from support.program import PATIENCE, ROOT, SANITIZED, text_of
from support.training import flags, metrics

STEPS = 24
# The ranks' sums come in another order, which moves float32's last digits.
CLOSE = {"abs": 1e-4}
CHANCE = np.random.default_rng(3)
SOURCES = ["".join(CHANCE.choice(list("abcdefgh"), CHANCE.integers(1, 12))) for _ in range(90)]


def mpirun(ranks, *more):
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    if SANITIZED:  # Open MPI leaks, in plugins that are gone before a suppression could name them.
        more = ("-x", "LSAN_OPTIONS=detect_leaks=0", *more)
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks, *more]


def on_loopback(ranks):
    return mpirun(ranks, "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader")


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "pairs").write_bytes(text_of(f"{line}\t{line[::-1].upper()}" for line in SOURCES))
    (folder / "t5").mkdir()
    write_random_t5(folder / "t5", deviation=0.1)
    return {
        "tsv": folder / "pairs",
        "valid_tsv": folder / "pairs",
        "from_model": folder / "t5",
        "device": "cpu",
        "threads": 1,
        "batch_tokens": 120,
        "pass_tokens": 25,
        "steps": STEPS,
        "learning_rate": 0.002,
        "warmup": 4,
        "average": 0.2,
        "weight_decay": 0.1,
        "dropout": 0.1,
        "log_every": 1,
        "valid_every": 12,
        "valid_metric": "loss",
    }


def train(tolka, folder, options, *more, **process_options):
    done = tolka.run("train", "-o", folder, *flags(**options), *more, **process_options)
    assert done.status == 0, done.error
    return done


@pytest.fixture(scope="module")
def alone(tolka, tmp_path_factory, options):
    folder = tmp_path_factory.mktemp("alone")
    train(tolka, folder, options)
    assert metrics(folder, "loss")[STEPS] < metrics(folder, "loss")[1] - 0.3
    return folder


def follows(folder, expected):
    for key in ("loss", "gradient_norm", "valid_loss"):
        assert metrics(folder, key) == pytest.approx(metrics(expected, key), **CLOSE)
    own, other = (load_file(place / "checkpoint.safetensors") for place in (folder, expected))
    assert own.keys() == other.keys()
    for name, values in own.items():
        np.testing.assert_allclose(values, other[name], atol=CLOSE["abs"], rtol=0, err_msg=name)
    return True


@pytest.mark.parametrize("sharding", [[], ["--shard"]])
@pytest.mark.parametrize("way", [{"optimizer": "muon"}, {"lora": 3}])
def test_muon_and_lora_on_three_ranks_follow_one(tolka, tmp_path, options, way, sharding):
    train(tolka, tmp_path / "one", options | way)
    train(tolka, tmp_path / "three", options | way | {"device": "cpu,cpu,cpu"}, *sharding)
    assert follows(tmp_path / "three", tmp_path / "one")


@pytest.mark.parametrize("sharding", [[], ["--shard"]])
@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_under_mpirun_follow_one(tolka, tmp_path, options, alone, ranks, sharding):
    done = train(tolka, tmp_path, options, *sharding, launcher=on_loopback(ranks))
    assert done.error.count(f"first of {ranks} ranks over MPI{', sharded' * len(sharding)}\n") == 1
    assert follows(tmp_path, alone)


@pytest.mark.parametrize("sharding", [[], ["--shard"]])
def test_a_list_of_devices_needs_no_launcher(tolka, tmp_path, options, alone, device, sharding):
    devices = "cpu,cpu,cpu" if device == "cpu" else "cuda:0,0,0"
    done = train(tolka, tmp_path, options | {"device": devices, "precision": "float32"}, *sharding)
    assert "first of 3 ranks over sockets" in done.error
    assert follows(tmp_path, alone)


@pytest.mark.parametrize("sharding", [[], ["--shard"]])
def test_one_rank_over_nccl_follows_none(tolka, tmp_path, options, device, sharding):
    options = options | {"device": device}
    if device == "cpu":
        done = tolka.run("train", "-o", tmp_path, *flags(**options), env={"TOLKA_NCCL": "on"})
        assert done.failed("NCCL needs a GPU")
        return
    train(tolka, tmp_path / "alone", options)
    done = train(tolka, tmp_path / "team", options, *sharding, env={"TOLKA_NCCL": "on"})
    assert "first of 1 rank over NCCL" in done.error
    assert follows(tmp_path / "team", tmp_path / "alone")


def test_ranks_may_outnumber_the_examples(tolka, tmp_path, options):
    options = options | {"batch_tokens": 12}
    train(tolka, tmp_path / "alone", options)
    train(tolka, tmp_path / "team", options | {"device": "cpu,cpu,cpu,cpu"}, "--shard")
    assert follows(tmp_path / "team", tmp_path / "alone")


def test_ranks_meet_across_two_networks(tolka, tmp_path, options, alone):
    apart = ["unshare", "--map-root-user", "--net", "--uts", ROOT / "tests/support/two_networks.sh"]
    trial = subprocess.run([*apart, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"cannot make network namespaces: {trial.stderr}")
    hosts = ["--host", "10.7.0.1,10.7.0.2", "--mca", "plm_rsh_agent", apart[-1], "--mca", "btl", "self,tcp"]
    done = train(tolka, tmp_path, options, "--shard", launcher=[*apart, *mpirun(2, *hosts)])
    assert "first of 2 ranks over MPI" in done.error
    assert follows(tmp_path, alone)
    gradient_bytes = sum(values.nbytes for values in load_file(tmp_path / "model.safetensors").values())
    assert json.loads(done.output)[0]["stats64"]["rx"]["bytes"] > STEPS * gradient_bytes / 2


@pytest.mark.parametrize("ranks", [1, 4])
def test_a_checkpoint_of_two_ranks_resumes_on_any_number(tolka, tmp_path, options, alone, ranks):
    train(tolka, tmp_path, options | {"steps": 12}, "--shard", launcher=on_loopback(2))
    done = train(tolka, tmp_path, options, "--shard", launcher=on_loopback(ranks) if ranks > 1 else [])
    assert "resumed after step 12" in done.error
    assert follows(tmp_path, alone)


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield ends[1]
    for end in ends:
        os.close(end)


def start_slurm_task(tolka, arguments, rank, script, env=(), **process_options):
    """`script` runs the program as "$@". With `set -m` it does so as an interactive shell does."""
    task = {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "2", "SLURM_JOB_ID": "77"} | dict(env)
    shell = ["bash", "-c", f"export SLURM_TASK_PID=$$; {script}", "bash"]
    return tolka.start(*arguments, env=task, launcher=shell, start_new_session=True, **process_options)


@pytest.mark.parametrize("mpi", [{}, {"PMI_RANK": "0", "PMI_SIZE": "2"}])
def test_a_command_typed_in_the_shell_of_srun_is_alone(tolka, tmp_path, options, terminal, mpi):
    arguments = ["train", "-o", tmp_path, *flags(**options)]
    env = {"SLURM_PTY_PORT": "45418"} | mpi
    with start_slurm_task(tolka, arguments, 0, 'set -m; "$@"; exit', env, stdin=terminal) as shell:
        error = shell.communicate(timeout=2 * PATIENCE)[1]
    assert shell.returncode == 0 and b"ranks" not in error, error


@pytest.mark.parametrize("way", ["batch", "pty", "from the shell of a pty"])
def test_the_ranks_of_srun_meet_in_the_folder(tolka, tmp_path, options, alone, terminal, way):
    def start(rank):
        return start_slurm_task(
            tolka,
            ["train", "-o", tmp_path, *flags(**options)],
            rank,
            '"$@"; exit' if way == "pty" else 'set -m; "$@"; exit',
            {} if way == "batch" else {"SLURM_PTY_PORT": "45418"},
            stdin=terminal if (way, rank) == ("pty", 0) else subprocess.DEVNULL,
        )

    with start(1) as second, start(0) as first:
        assert b"2 ranks over sockets" in first.communicate(timeout=PATIENCE)[1]
        assert second.communicate(timeout=PATIENCE) == (b"", b"")
    assert (first.returncode, second.returncode) == (0, 0)
    assert follows(tmp_path, alone)
    assert not list(tmp_path.glob("*.meeting"))


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sorted(int(word) for task in tasks for word in (task / "children").read_text().split())


@pytest.mark.parametrize(
    ("is_launched", "number", "words"),
    [
        (False, signal.SIGKILL, "rank 1 was ended by signal 9"),
        (True, signal.SIGKILL, "signal 9"),
        (False, signal.SIGTERM, "saved after step"),
    ],
)
def test_a_rank_that_dies_ends_the_job(tolka, tmp_path, options, is_launched, number, words):
    endless = options | {"steps": 10**6, "patience": 0, "save_every": 2}
    endless |= {"device": "cpu" if is_launched else "cpu,cpu"}
    launcher = on_loopback(2) if is_launched else []
    with tolka.start("train", "-o", tmp_path, *flags(**endless), "--shard", launcher=launcher) as process:
        try:
            assert any(line.startswith(b"tolka: step 5/") for line in process.stderr)
            os.kill(children_of(process.pid)[-1], number)
            output, error = process.communicate(timeout=PATIENCE)
        finally:
            process.terminate()
    assert process.returncode != 0
    assert words in (output + error).decode()
    last = max(metrics(tmp_path, "loss"))
    assert "resumed after step" in train(tolka, tmp_path, options | {"steps": last + 1}).error


def test_an_error_of_the_first_rank_is_told_once(tolka, tmp_path, options):
    for launcher, devices in (([], "cpu,cpu,cpu"), (on_loopback(2), "cpu")):
        broken = flags(**options | {"tsv": tmp_path / "missing", "device": devices})
        done = tolka.run("train", "-o", tmp_path, *broken, launcher=launcher)
        assert done.failed("missing")
        assert done.error.count("tolka: error") == 1


@pytest.mark.parametrize("devices", ["cpu,cuda:0", "cuda,cuda", "cuda:0,", "auto,cpu", ","])
def test_a_wrong_list_is_refused(tolka, copier, devices):
    assert tolka.translate(copier, ["a"], "--device", devices).failed("device", status=2)


def test_replicas_answer_as_one_model_does(tolka, copier, device):
    lines = SOURCES * 5
    expected = tolka.translate(copier, lines, "--device", device).lines
    done = tolka.translate(copier, lines, "--device", "cpu,cpu" if device == "cpu" else "cuda:0,0")
    assert done.lines == expected
    assert done.error.count("CPU" if device == "cpu" else "cuda:0") == 2


@pytest.mark.parametrize("start", ["mpi", "tcp", "fs"])
def test_llmc_flags_start_several_ranks(tolka, tmp_path, start):
    llmc_training.write_inputs(tmp_path)
    recipe = "-x 6 -l 0.01 -v 0 -s 0"
    expected = llmc_training.steps(llmc_training.train_gpt2(tolka, tmp_path, f"{recipe} -d 64"))
    if start == "mpi":
        done = tolka.run(*llmc_training.command(f"{recipe} -z 1"), cwd=tmp_path, launcher=on_loopback(2))
    else:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        recipe += f" -z 1 -pn 2 -pi {start} -ps 127.0.0.1:{port} -pf meeting -pr"
        with tolka.start(*llmc_training.command(f"{recipe} 1"), cwd=tmp_path) as second:
            done = tolka.run(*llmc_training.command(f"{recipe} 0"), cwd=tmp_path)
            assert second.communicate(timeout=PATIENCE)[0] == b""
    found = llmc_training.steps("\n".join(done.lines))
    assert [step["loss"] for step in found] == pytest.approx([step["loss"] for step in expected], **CLOSE)
    assert len(found) == 6


def test_marian_trains_under_mpirun(tolka, tmp_path):
    (tmp_path / "src").write_bytes(text_of(" ".join(line) for line in SOURCES))
    (tmp_path / "trg").write_bytes(text_of(" ".join(line[::-1]) for line in SOURCES))
    recipe = """--type transformer --dim-emb 16 --transformer-dim-ffn 32 --transformer-heads 2 --dec-cell ssru
        --transformer-decoder-autoreg rnn --train-sets src trg --vocabs src.yml trg.yml --mini-batch 9
        --after 12u --disp-freq 1 --seed 1 --sync-sgd --cost-type ce-mean-words --learn-rate 0.003
        --exponential-smoothing"""
    costs = []
    for name, launcher in (("one.npz", []), ("two.npz", on_loopback(2))):
        log = marian_training.marian(tolka, tmp_path, *recipe.split(), "--model", name, launcher=launcher)
        costs.append([float(words[3]) for words in marian_training.COST.findall(log)])
    assert len(costs[0]) == 12
    assert costs[1] == pytest.approx(costs[0], **CLOSE)
