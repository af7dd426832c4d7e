"""Arrays, which always lie in the host's memory."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolka._engine import OptionError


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


class StorageView:
    """An array that NumPy and PyTorch can view. It lies on the CPU, wherever its model runs."""

    device = "cpu"
    device_index = 0

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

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
            raise OptionError("the array must be contiguous and writable")
        return StorageView(view)

    @property
    def shape(self) -> list[int]:
        """The size of each dimension."""
        return list(self._array.shape)

    @property
    def dtype(self) -> DataType:
        """Of the elements."""
        return DataType[self._array.dtype.name]

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._array.__array_interface__

    def to(self, dtype: DataType) -> StorageView:
        """Converts between float32 and float16."""
        if dtype != self.dtype and {dtype, self.dtype} != {DataType.float32, DataType.float16}:
            raise OptionError(f"converting {self.dtype.name} to {dtype.name} is not supported")
        return StorageView(self._array.astype(dtype.name))

    def to_device(self, device: Device) -> StorageView:
        """The same array, since models take and give arrays on the CPU."""
        if device != Device.cpu:
            raise OptionError("an array cannot move to a GPU; a model there takes it from the CPU")
        return self

    def __repr__(self) -> str:
        return f"{self._array}\n[cpu:0 {self.dtype.name} storage viewed as {'x'.join(map(str, self.shape))}]"


def padded(rows: list[NDArray[np.float32]], width: int) -> NDArray[np.float32]:
    """[inputs, longest, width] from each input's flat rows, with zeros after the shorter ones."""
    batch = np.zeros((len(rows), max((len(row) for row in rows), default=0) // width, width), np.float32)
    for target, row in zip(batch, rows, strict=True):
        target[: len(row) // width] = row.reshape(-1, width)
    return batch
