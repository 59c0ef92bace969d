"""What learners get."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from pljax._limits import check_cells


def dense(matrix: Any) -> np.ndarray:
    if scipy.sparse.issparse(matrix):
        check_cells("The table", matrix.shape)
        return matrix.toarray()
    return matrix


def _row_bytes(block: Any, row: int) -> bytes:
    if isinstance(block, np.ndarray):
        return block[row].tobytes()
    entries = slice(*block.indptr[row : row + 2])
    return block.indices[entries].astype("<i8").tobytes() + block.data[entries].tobytes()


def row_fingerprints(blocks: Sequence[Any]) -> np.ndarray:
    """A 64-bit number for each row of these dense or sparse matrices. Equal rows share theirs."""
    digests = bytearray()
    for row in range(blocks[0].shape[0]):
        content = b"".join(_row_bytes(block, row) for block in blocks)
        digests += hashlib.blake2b(content, digest_size=8).digest()
    return np.frombuffer(digests, "<u8")


@dataclasses.dataclass(frozen=True, eq=False)
class Inputs:
    """The rows' features, in up to four blocks.

    Attributes:
      table: ``[rows, columns]``, with NaN for a gap. It may have no columns.
      levels: for each column, how many categories its codes count; 0 for a number.
      sparse: rows of about unit length, such as TF-IDF.
      embedded: an encoder's vectors, of unit length.
      images: ``[rows, height, width, channels]``.
    """

    table: np.ndarray
    levels: np.ndarray
    sparse: Any = None
    embedded: np.ndarray | None = None
    images: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def blocks(self) -> dict[str, Any]:
        """Those that hold something."""
        named = {
            "table": self.table,
            "sparse": self.sparse,
            "embedded": self.embedded,
            "images": self.images,
        }
        return {name: each for name, each in named.items() if each is not None and each.shape[1]}

    def take(self, rows: Any) -> "Inputs":
        parts = {name: each[rows] for name, each in ({"table": self.table} | self.blocks).items()}
        return dataclasses.replace(self, **parts)

    @functools.cached_property
    def fingerprints(self) -> np.ndarray:
        return row_fingerprints(list(self.blocks.values()) or [self.table])
