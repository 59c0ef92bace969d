"""What learners get."""

import dataclasses
import hashlib
from typing import Any

import numpy as np
import scipy.sparse

from pljax._limits import check_cells


def dense(matrix: Any) -> np.ndarray:
    if scipy.sparse.issparse(matrix):
        check_cells("The table", matrix.shape)
        return matrix.toarray()
    return matrix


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
        named = {name: each for name, each in vars(self).items() if name != "levels"}
        return {name: each for name, each in named.items() if each is not None and each.shape[1]}

    def take(self, rows: Any) -> "Inputs":
        parts = {name: each[rows] for name, each in ({"table": self.table} | self.blocks).items()}
        return dataclasses.replace(self, **parts)

    def twins(self) -> np.ndarray:
        """For each row, the first that has the same features."""
        first: dict[bytes, int] = {}
        found, blocks = np.empty(len(self), int), self.blocks.values()
        for row in range(len(self)):
            checksum = hashlib.blake2b(digest_size=12)
            for block in blocks:
                if isinstance(block, np.ndarray):
                    checksum.update(block[row].tobytes())
                else:
                    entries = slice(*block.indptr[row : row + 2])
                    checksum.update(
                        block.indices[entries].tobytes() + block.data[entries].tobytes()
                    )
            found[row] = first.setdefault(checksum.digest(), row)
        return found
