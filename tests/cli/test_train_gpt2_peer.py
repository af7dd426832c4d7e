"""`tolka train_gpt2` against PyTorch, with llm.c's order and formulas written out here."""

import itertools
import math
import re

import numpy as np
import pytest
from support import llmc_training
from support.llmc_training import random_weights, steps, train_gpt2, write_inputs, write_shard

pytestmark = pytest.mark.peer
torch = pytest.importorskip("torch")

STEPS, WARMUP, PEAK, FLOOR = 30, 4, 0.01, 0.002


def samples(shards, size):
    twister = np.random.MT19937()
    twister.state = np.random.RandomState(42).get_state(legacy=False)

    def shuffled(order):
        for i in range(len(order) - 1, 0, -1):
            j = int(twister.random_raw()) % (i + 1)
            order[i], order[j] = order[j], order[i]
        return order

    while True:
        for shard in shuffled(shards):
            for i in shuffled(list(range((len(shard) - 1) // size))):
                yield torch.tensor(shard[i * size : (i + 1) * size + 1])


def rate_at(schedule, step):
    if schedule == "constant":
        return PEAK
    if step < WARMUP:
        return PEAK * (step + 1) / WARMUP
    share, turn = (step - WARMUP) / (STEPS - WARMUP), int(0.8 * STEPS)
    heights = {
        "cosine": (1 + math.cos(math.pi * share)) / 2,
        "linear": 1 - share,
        "wsd": 1 - math.sqrt(max(step - turn, 0) / (STEPS - turn)),
    }
    return FLOOR + (PEAK - FLOOR) * heights[schedule]


@pytest.mark.parametrize("schedule", ["cosine", "linear", "wsd", "constant"])
def test_steps_follow_pytorch(tolka, tmp_path, schedule):
    import transformers

    shards, valid = write_inputs(tmp_path)
    flags = f"-x {STEPS} -d 64 -k {schedule} -u {WARMUP} -l {PEAK} -q {FLOOR / PEAK} -c 0.1 -m -1 -v 100 -s 0"
    output = train_gpt2(tolka, tmp_path, flags)
    sizes = {
        "n_positions": llmc_training.POSITIONS,
        "n_embd": llmc_training.WIDTH,
        "n_head": llmc_training.HEADS,
    }
    model = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=llmc_training.VOCABULARY, n_layer=2, **sizes)
    ).eval()
    model.transformer.load_state_dict(
        {name: torch.tensor(values) for name, values in random_weights().items()}
    )

    def loss_of(tokens):
        logits = model(tokens[:-1].view(-1, 16)).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[1:])

    groups = [
        {"params": [p for p in model.parameters() if p.dim() == rank], "weight_decay": 0.1 * (rank - 1)}
        for rank in (1, 2)
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.95), eps=1e-8)
    order = samples(shards, 32)
    assert len(steps(output)) == STEPS
    for step, line in enumerate(steps(output)):
        loss = sum(map(loss_of, itertools.islice(order, 2))) / 2
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = rate_at(schedule, step)
        optimizer.step()
        optimizer.zero_grad()
        assert [line["loss"], line["norm"]] == pytest.approx([loss.item(), norm.item()], abs=2e-4)
        assert line["rate"] == pytest.approx(rate_at(schedule, step), rel=5e-3)  # Three digits are printed.
    last = float(re.findall(r"val loss (\S+)", output)[-1])
    assert last == pytest.approx(loss_of(torch.tensor(valid[:97])).item(), abs=2e-4)


def test_a_descriptor_draws_pytorchs_values(tolka, tmp_path):
    write_inputs(tmp_path)
    train_gpt2(tolka, tmp_path, "-e d6 -x 1 -l 0 -o log -n 1 -v 0 -s 0")
    file = tmp_path / "log/model_00000001.bin"
    assert np.fromfile(file, "<i4", 8).tolist() == [20240326, 3, 1024, 50257, 6, 6, 384, 50304]
    width, square = 384, 384 * 384
    sizes = [50304 * width, 1024 * width]
    sizes += [
        6 * size
        for size in (
            width,
            width,
            3 * square,
            3 * width,
            square,
            width,
            width,
            width,
            4 * square,
            4 * width,
            4 * square,
        )
    ]
    tensors = np.split(np.fromfile(file, "<f4", offset=1024), np.cumsum(sizes))
    drawn = [(tensors[0][: 50257 * width], 0.02), (tensors[1], 0.02)]
    for layer in range(6):
        drawn += [
            (np.split(tensors[i], 6)[layer], 0.02 / (12**0.5 if i in (6, 12) else 1)) for i in (4, 6, 10, 12)
        ]
    generator = torch.Generator().manual_seed(42)
    for values, deviation in drawn:
        expected = torch.empty(len(values)).normal_(0, deviation, generator=generator)
        assert np.abs(values - expected.numpy()).max() < 1e-6
    assert (tensors[2] == 1).all() and not tensors[3].any()


def test_the_124m_line_is_accepted(tolka, tmp_path):
    """With no step and no validation, which would take a CPU hours."""
    (tmp_path / "fineweb").mkdir()
    for name in ("train_000001", "val_000000"):
        write_shard(tmp_path / f"fineweb/fineweb_{name}.bin", np.arange(70000) % 50257)
    line = "-i fineweb/fineweb_train_*.bin -j fineweb/fineweb_val_*.bin -o log124M -v 250 "
    line += "-s 20000 -g 144 -h 1 -b 64 -t 1024 -d 524288 -r 0 -z 1 -c 0.1 -l 0.0006 -q 0.0 "
    line += "-u 700 -n 5000 -y 1 -e d12"
    lines = tolka.run("train_gpt2", *line.split(), "-x", 0, "-v", 0, "-s", 0, cwd=tmp_path).lines
    assert any(re.fullmatch(r"\| num_parameters +\| 124475904 +\|", line) for line in lines)
