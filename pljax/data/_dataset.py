"""A dataset in memory or memory-mapped, and its statistics."""

import dataclasses
from typing import Any

import numpy as np

_BLOCK_VALUES = 2**21


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """Attributes:
    inputs: ``[rows, height, width, channels]`` or ``[rows, features]``.
    labels: int ``[rows]``, -1 where the truth is unknown.
    candidates: bool ``[rows, k]``, if the data comes with its own sets.
    """

    inputs: np.ndarray
    labels: np.ndarray
    candidates: np.ndarray | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """Attributes:
    fingerprint: a checksum of the content.
    official: the content is the publisher's, so published figures apply.
    superclasses: each class's, where the publisher gives them.
    origin: for a user's file, which of its rows train and how its columns became the inputs.
    """

    name: str
    train: Split
    test: Split
    class_names: tuple[str, ...]
    fingerprint: str
    official: bool = False
    superclasses: tuple[int, ...] | None = None
    origin: dict[str, Any] | None = None


class RowView:
    """Some rows of an array, read only when they are asked for."""

    def __init__(self, array: np.ndarray, rows: np.ndarray) -> None:
        self._array, self._rows = array, rows
        self.shape, self.dtype = (len(rows), *array.shape[1:]), array.dtype

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self._array[self._rows[index]]


def scaling_of(inputs: Any, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale along the last axis: per channel, or per column.

    "standard" gives mean 0 and deviation 1, and "unit" the range [0, 1]. A constant column gets
    the scale 1.
    """
    step = max(1, _BLOCK_VALUES // int(np.prod(inputs.shape[1:])))

    def blocks() -> Any:
        for start in range(0, len(inputs), step):
            yield np.asarray(inputs[start : start + step], np.float64).reshape(-1, inputs.shape[-1])

    if kind == "unit":
        ranges = np.array([(block.min(0), block.max(0)) for block in blocks()])
        offset = ranges[:, 0].min(0)
        scale = ranges[:, 1].max(0) - offset
    else:
        count = np.prod(inputs.shape[:-1])
        offset = sum(block.sum(0) for block in blocks()) / count
        scale = np.sqrt(sum(np.square(block - offset).sum(0) for block in blocks()) / count)
    return offset, np.where(scale > 1e-12 * np.abs(offset), scale, 1)
