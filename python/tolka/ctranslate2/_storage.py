"""Arrays, which always lie in the host's memory."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolka._engine import Error, OptionError


class DataType(enum.Enum):
    """Of an array's elements."""

    float32 = 0
    int8 = 1
    int16 = 2
    int32 = 3
    float16 = 4
    bfloat16 = 5


class Device(enum.Enum):
    """Where an array lies."""

    cpu = 0
    cuda = 1


_FLOATS = {DataType.float32, DataType.float16, DataType.bfloat16}


def _rounded_to_bfloat16(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """To the nearest, and at a tie to the even one."""
    bits = values.reshape(-1).view(np.uint32)
    rounded = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32).reshape(values.shape)
    return np.where(np.isnan(values), values, rounded)


class StorageView:
    """An array that NumPy and PyTorch can view. It lies on the CPU, wherever its model runs."""

    device = "cpu"
    device_index = 0

    def __init__(self, array: NDArray[Any], dtype: DataType | None = None) -> None:
        # NumPy has no bfloat16, so such values are held in float32.
        self._array, self._dtype = array, dtype or DataType[array.dtype.name]

    @staticmethod
    def from_array(array: Any) -> StorageView:
        """Views contiguous, writable memory of one of the data types, without a copy."""
        if not hasattr(array, "__array_interface__"):
            raise OptionError(
                "the object has no __array_interface__; for a tensor, give tensor.cpu().numpy()"
            )
        view = np.asarray(array)
        if view.dtype.name not in DataType.__members__ or not view.dtype.isnative:
            raise OptionError(f"the array is of {view.dtype}, not float32, float16, int8, int16 or int32")
        if not view.flags.c_contiguous or not view.flags.writeable:
            raise OptionError("the array must be contiguous, and not read-only")
        return StorageView(view)

    @property
    def shape(self) -> list[int]:
        """The size of each dimension."""
        return list(self._array.shape)

    @property
    def dtype(self) -> DataType:
        """Of the elements."""
        return self._dtype

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._dtype == DataType.bfloat16:
            raise Error("bfloat16 is not supported in the array interface; use to(DataType.float32) first")
        return self._array.__array_interface__

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        raise AttributeError("an array on the CPU has no __cuda_array_interface__")

    def to(self, dtype: DataType) -> StorageView:
        """A copy, in the same type or in another floating-point one."""
        if not isinstance(dtype, DataType):
            raise TypeError(f"dtype is {dtype!r}, but must be a DataType")
        if dtype != self._dtype and not {dtype, self._dtype} <= _FLOATS:
            raise OptionError(f"converting {self._dtype.name} to {dtype.name} is not supported")
        if dtype == DataType.bfloat16:
            return StorageView(_rounded_to_bfloat16(self._array.astype(np.float32)), dtype)
        with np.errstate(over="ignore"):
            return StorageView(self._array.astype(dtype.name))

    def to_device(self, device: Device) -> StorageView:
        """The same array, since models take and give arrays on the CPU."""
        if device != Device.cpu:
            raise OptionError("an array cannot move to a GPU; a model there takes it from the CPU")
        return self

    def __repr__(self) -> str:
        def words(values: NDArray[Any]) -> str:
            return "".join(f" {x:g}" if self._dtype in _FLOATS else f" {x}" for x in values.tolist())

        flat = self._array.reshape(-1)
        shown = words(flat) if flat.size <= 6 else f"{words(flat[:3])} ...{words(flat[-3:])}"
        shape = "x".join(map(str, self.shape)) or "scalar"
        return f"{shown}\n[cpu:0 {self._dtype.name} storage viewed as {shape}]"


def padded(rows: list[NDArray[np.float32]], width: int) -> NDArray[np.float32]:
    """[inputs, longest, width] from each input's flat rows, with zeros after the shorter ones."""
    batch = np.zeros((len(rows), max((len(row) for row in rows), default=0) // width, width), np.float32)
    for target, row in zip(batch, rows, strict=True):
        target[: len(row) // width] = row.reshape(-1, width)
    return batch
