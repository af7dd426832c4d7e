"""Makes llm.c's input files, runs `tolka train_gpt2`, and reads its lines."""

import re

import numpy as np

from support.peer_files import llmc_checkpoint, llmc_header

VOCABULARY, POSITIONS, WIDTH, HEADS = 50, 16, 16, 2
STEP = re.compile(
    r"^step +(\d+)/\d+ \| loss (\d+\.\d{6}) \(([-+]\S+)z\)\| norm (\d+\.\d{4}) \(([-+]\S+)z\)\| "
    r"lr (\S+) \| \d+\.\d\d ms \| -?\d+\.\d% bf16 MFU \| \d+ tok/s$",
    re.MULTILINE,
)


def write_shard(file, tokens):
    file.write_bytes(llmc_header(20240520, 1, len(tokens)) + np.asarray(tokens, "<u2").tobytes())


def random_weights():
    """Two layers, under the names of transformers' GPT2Model."""
    shapes = {
        "wte.weight": (VOCABULARY, WIDTH),
        "wpe.weight": (POSITIONS, WIDTH),
        "ln_f.weight": (WIDTH,),
        "ln_f.bias": (WIDTH,),
    }
    parts = {
        "ln_1": (1,),
        "attn.c_attn": (1, 3),
        "attn.c_proj": (1, 1),
        "ln_2": (1,),
        "mlp.c_fc": (1, 4),
        "mlp.c_proj": (4, 1),
    }
    for layer in range(2):
        for part, sizes in parts.items():
            shapes[f"h.{layer}.{part}.weight"] = tuple(WIDTH * size for size in sizes)
            shapes[f"h.{layer}.{part}.bias"] = (WIDTH * sizes[-1],)
    chance = np.random.default_rng(1)
    return {
        name: (chance.normal(0, 0.2, shape) + ("ln_" in name and "weight" in name)).astype("<f4")
        for name, shape in shapes.items()
    }


def write_inputs(folder):
    """A model, and shards in which a token tells the next. Returns those of training, and the other."""
    (folder / "tiny.bin").write_bytes(llmc_checkpoint(random_weights(), HEADS))
    shards = [
        (start + 7 * np.arange(size)) % VOCABULARY for start, size in ((0, 200), (1, 97), (2, 140), (3, 100))
    ]
    for name, tokens in zip(("train_1", "train_2", "train_3", "val"), shards, strict=True):
        write_shard(folder / f"{name}.bin", tokens)
    return shards[:3], shards[3]


def write_hellaswag(folder, items):
    """Each is a context, four endings and the answer."""
    records = []
    for index, (context, endings, answer) in enumerate(items):
        parts = [number for part in (context, *endings) for number in (len(part), *part)]
        records.append(np.array([65535, 2 * (5 + len(parts)), index, answer, 4, *parts], "<u2").tobytes())
    file = folder / "dev/data/hellaswag/hellaswag_val.bin"
    file.parent.mkdir(parents=True)
    file.write_bytes(llmc_header(20240522, 1, len(records), max(map(len, records))) + b"".join(records))


def command(flags):
    usual = "--device cpu --threads 1 -e tiny.bin -i train_*.bin -j val.bin -b 2 -t 16"
    return ["train_gpt2", *usual.split(), *flags.split()]


def train_gpt2(tolka, folder, flags):
    """Returns standard output."""
    return "\n".join(tolka.run(*command(flags), cwd=folder).lines)


def steps(output):
    keys = ("step", "loss", "loss_z", "norm", "norm_z", "rate")
    return [dict(zip(keys, map(float, words), strict=True)) for words in STEP.findall(output)]
