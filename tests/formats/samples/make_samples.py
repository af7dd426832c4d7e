"""Writes the sample weight files beside this script. Needs torch and safetensors."""

import io
import os
import zipfile
from collections import OrderedDict
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).parent


def state_dict() -> dict[str, torch.Tensor]:
    """A module's real state dict, so that it has _metadata, with tensors of each layout added."""
    layer = torch.nn.Linear(3, 2)
    with torch.no_grad():
        layer.weight.copy_(torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]))
        layer.bias.copy_(torch.tensor([-0.5, 0.25]))
    state: dict[str, torch.Tensor] = layer.state_dict()
    state["tied"] = state["weight"]
    state["transposed"] = state["weight"].t()
    state["window"] = torch.arange(20.0).reshape(4, 5)[1:3, 1::2]
    state["half"] = torch.tensor([1.5, -2.0], dtype=torch.float16)
    state["brain"] = torch.tensor([3.0, -0.125], dtype=torch.bfloat16)
    state["parameter"] = torch.nn.Parameter(torch.tensor([7.0, 8.0]))
    state["scalar"] = torch.tensor(9.0)
    state["empty"] = torch.zeros(0, 4)
    state["position_ids"] = torch.arange(4).expand(1, -1)
    state["mask"] = torch.tensor([True, False])
    return state


def save(value: object, *, legacy: bool = False, protocol: int = 2) -> bytes:
    buffer = io.BytesIO()
    torch.save(value, buffer, pickle_protocol=protocol, _use_new_zipfile_serialization=not legacy)
    return buffer.getvalue()


def repack(archive: bytes, compression: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), compression)
    return buffer.getvalue()


def as_zip64(archive: bytes) -> bytes:
    """Gives every entry the 64-bit fields that torch.save uses only beyond 4 GB."""
    with mock.patch("zipfile.ZIP64_LIMIT", 0):
        return repack(archive, zipfile.ZIP_STORED)


class CallsAFunction:
    """Loading this in Python would call a function of the operating system (a harmless one)."""

    def __reduce__(self) -> tuple[object, tuple[()]]:
        return os.getcwd, ()


def main() -> None:
    state = state_dict()
    save_file(
        {name: tensor.detach().contiguous().clone() for name, tensor in state.items()},
        FOLDER / "plain.safetensors",
        metadata={"format": "pt"},
    )
    with_new_type = state_dict()
    with_new_type["counts"] = torch.tensor([1, 2], dtype=torch.uint16)
    samples = {
        "zip.bin": save(state),
        "zip_protocol5.bin": save(with_new_type, protocol=5),
        "zip64.bin": as_zip64(save(state)),
        "legacy.bin": save(state, legacy=True),
        "legacy_protocol4.bin": save(state, legacy=True, protocol=4),
        "compressed.bin": repack(save({"weight": torch.ones(2)}), zipfile.ZIP_DEFLATED),
        "calls_function.bin": save(OrderedDict(weight=CallsAFunction())),
        "calls_function_legacy.bin": save({"weight": CallsAFunction()}, legacy=True, protocol=4),
        "expanded.bin": save({"giant": torch.ones(1).expand(1 << 18, 1 << 18)}, legacy=True),
        "negated.bin": save({"minus": torch.tensor([1j]).conj().imag}, legacy=True),
        "checkpoint.bin": save({"model": {"weight": torch.ones(2)}, "loss": 0.5}, legacy=True),
    }
    for name, contents in samples.items():
        (FOLDER / name).write_bytes(contents)


if __name__ == "__main__":
    main()
