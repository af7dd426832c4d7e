"""Writes other engines' files from their descriptions, for the forms that no program at hand writes."""

import json
import struct

import numpy as np

from support.program import ROOT

SAMPLES = ROOT / "tests/formats/samples/peers"
OPTIONS = "special:model.yml"


def load_npz(file):
    with np.load(file) as archive:
        return dict(archive)


def with_options(tensors, **changes):
    """Later keys of a YAML map overrule earlier ones."""
    text = bytes(tensors[OPTIONS]).split(b"\0")[0].decode() + "\n"
    text += "".join(f"{key.replace('_', '-')}: {json.dumps(value)}\n" for key, value in changes.items())
    return tensors | {OPTIONS: np.frombuffer(text.encode() + b"\0", np.int8)}


def marian_binary(items):
    """Each item is a name, a type code, a shape and a payload."""
    payloads = [payload + bytes(-len(payload) % 256) for *_, payload in items]
    head = struct.pack("<2Q", 1, len(items))
    for (name, code, shape, _), payload in zip(items, payloads, strict=True):
        head += struct.pack("<4Q", len(name) + 1, code, len(shape), len(payload))
    head += b"".join(name.encode() + b"\0" for name, *_ in items)
    head += b"".join(np.array(shape, "<i4").tobytes() for _, _, shape, _ in items)
    padding = 256 - (len(head) + 8) % 256
    return head + struct.pack("<Q", padding) + bytes(padding) + b"".join(payloads)


def firefox_model(tensors, code=0x4101):
    """The bytes of a student with alphas, and the float tensors that they stand for."""
    items, rounded = [], dict(tensors)
    for name, values in tensors.items():
        if name == OPTIONS:
            items.append((name, 0x0101, values.shape, values.tobytes()))
        elif "Wemb" in name or "_W" in name[-3:]:
            multiplier = np.float32(127 / np.abs(values).max())
            integers = np.round(values * multiplier).astype(np.int8)
            rounded[name] = integers / multiplier
            stored = integers if "Wemb" in name else integers.T
            items.append((name, code, values.shape, stored.tobytes() + multiplier.tobytes()))
            alpha = (code, b"\x7f" + bytes(4)) if "Wemb" in name else (0x0404, np.float32(20).tobytes())
            items.append((f"{name}_QuantMultA", alpha[0], (1, 1), alpha[1]))
        else:
            items.append((name, 0x0404, values.shape, values.tobytes()))
    return marian_binary(items), rounded


def binary_shortlist(first, targets_by_source):
    offsets = np.cumsum([0, *map(len, targets_by_source)], dtype="<u8")
    ids = np.array([target for targets in targets_by_source for target in targets], "<u4")
    body = struct.pack("<4Q", first, 50, len(offsets), len(ids)) + offsets.tobytes() + ids.tobytes()
    total = 0
    for (word,) in struct.iter_unpack("<Q", body[: len(body) // 8 * 8]):
        total ^= (word + 0x9E3779B9 + (total << 6) + (total >> 2)) % 2**64
    return struct.pack("<2Q", 0xF11A48D5013417F5, total) + body


CT2_TYPES = [np.dtype(name) for name in ("float32", "int8", "int16", "int32", "float16")]


def read_ct2(file):
    """The variables of a model.bin of version 4 or later, with aliases as copies."""
    data, place = file.read_bytes(), 4

    def take(count):
        nonlocal place
        place += count
        return data[place - count : place]

    def number(width):
        return int.from_bytes(take(width), "little")

    def text():
        return take(number(2))[:-1].decode()

    text(), number(4)
    variables = {}
    for _ in range(number(4)):
        name, shape, dtype = text(), [number(4) for _ in range(number(1))], CT2_TYPES[number(1)]
        variables[name] = np.frombuffer(take(number(4)), dtype).reshape(shape)
    for _ in range(number(4)):
        alias = text()
        variables[alias] = variables[text()]
    return variables


def ct2_bytes(variables, version=6, spec="TransformerSpec", revision=7):
    def text(value):
        return struct.pack("<H", len(value) + 1) + value.encode() + b"\0"

    data = struct.pack("<I", version) + text(spec) + struct.pack("<2I", revision, len(variables))
    for name, values in variables.items():
        data += text(name) + struct.pack(f"<B{values.ndim}I", values.ndim, *values.shape)
        kind = (
            (CT2_TYPES.index(values.dtype), values.nbytes) if version >= 4 else (values.itemsize, values.size)
        )
        data += struct.pack("<BI", *kind) + values.tobytes()
    return data + bytes(4)


def llmc_header(*fields):
    return np.array([*fields, *[0] * (256 - len(fields))], "<i4").tobytes()


def llmc_tokenizer(tokens, end):
    return llmc_header(20240328, 2, len(tokens), end) + b"".join(bytes([len(t)]) + t for t in tokens)


def llmc_checkpoint(weights, heads, bfloat16=False):
    """From the tensors of transformers' GPT2Model."""
    (vocabulary, width), positions = weights["wte.weight"].shape, len(weights["wpe.weight"])
    layers = sum(name.endswith("ln_1.bias") for name in weights)
    tensors = [np.pad(weights["wte.weight"], [(0, -vocabulary % 128), (0, 0)]), weights["wpe.weight"]]
    for part in ("ln_1", "attn.c_attn", "attn.c_proj", "ln_2", "mlp.c_fc", "mlp.c_proj"):
        tensors += [weights[f"h.{i}.{part}.{kind}"].T for kind in ("weight", "bias") for i in range(layers)]
    values = np.concatenate([t.ravel() for t in (*tensors, weights["ln_f.weight"], weights["ln_f.bias"])])
    if bfloat16:
        values = (values.view("<u4") >> 16).astype("<u2")
    sizes = (positions, vocabulary, layers, heads, width, len(tensors[0]))
    return llmc_header(20240326, 5 if bfloat16 else 3, *sizes) + values.tobytes()
