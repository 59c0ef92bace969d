"""Kernel ridge regression with exact leave-one-out scores, in full and in low rank.

Rows and features are padded to a few sizes, so that most tables reuse compiled code.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import pdist

RIDGE = 0.1
BLOCK = 256
_FEATURE_GROUP = 16
_LOW_RANK_BLOCK = 16 * BLOCK
_ROWS_FOR_BANDWIDTH = 1000
_EXACTLY = jax.lax.Precision.HIGHEST


def padded(array: np.ndarray, rows: int = BLOCK, columns: int = 1) -> np.ndarray:
    return np.pad(array, ((0, -len(array) % rows), (0, -array.shape[1] % columns)))


def bandwidths(inputs: np.ndarray) -> np.ndarray:
    """The mean squared Euclidean distance, and the mean city-block one on a sample of rows."""
    sample = inputs[:: -(-len(inputs) // _ROWS_FOR_BANDWIDTH)]
    city_block = 2 * pdist(sample, "cityblock").sum() / len(sample) ** 2
    means = np.array([2 * inputs.var(0, np.float64).sum(), city_block], np.float32)
    return np.where(means > 0, means, 1)


@jax.jit
def _kernel(inputs: jax.Array, centres: jax.Array, widths: jax.Array) -> jax.Array:
    def add_group(total: jax.Array, group: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        # Unrolled, a group's differences fuse into one pass over the matrix.
        return total + sum(jnp.abs(a[:, None] - b) for a, b in zip(*group, strict=True)), None

    groups = tuple(each.T.reshape(-1, _FEATURE_GROUP, len(each)) for each in (inputs, centres))
    city_block = jax.lax.scan(add_group, jnp.zeros((len(inputs), len(centres))), groups)[0]
    norms = jnp.square(inputs).sum(1)[:, None] + jnp.square(centres).sum(1)
    euclidean = jnp.maximum(norms - 2 * jnp.matmul(inputs, centres.T, precision=_EXACTLY), 0)
    return (jnp.exp(-euclidean / widths[0]) + jnp.exp(-city_block / widths[1])) / 2 + 1


def kernel_blocks(
    inputs: np.ndarray, centres: np.ndarray, widths: np.ndarray
) -> Iterator[np.ndarray]:
    """The kernel matrix between unpadded rows and centres, in blocks of rows."""
    on_device = jnp.asarray(padded(centres, BLOCK, _FEATURE_GROUP))
    for start in range(0, len(inputs), BLOCK):
        rows = inputs[start : start + BLOCK]
        block = _kernel(padded(rows, BLOCK, _FEATURE_GROUP), on_device, widths)
        yield np.asarray(block)[: len(rows), : len(centres)]


@jax.jit
def _inverse(matrix: jax.Array) -> jax.Array:
    identity = jnp.eye(len(matrix))
    return cho_solve(cho_factor(matrix + RIDGE * identity), identity)


@jax.jit
def _product(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(left, right, precision=_EXACTLY)


@jax.jit
def _transposed_product(left: jax.Array, right: jax.Array) -> jax.Array:
    return jnp.matmul(right.T, left, precision=_EXACTLY).T


class Exact:
    """With G = (K + λI)⁻¹, the coefficients are A = GW, and the scores W - A / diag(G)."""

    def __init__(self, inputs: np.ndarray, widths: np.ndarray) -> None:
        self.centres = inputs
        matrix = np.concatenate(list(kernel_blocks(inputs, inputs, widths)))
        self._inverse = _inverse(padded(matrix, BLOCK, BLOCK))
        self._diagonal = np.asarray(self._inverse).diagonal()[:, None].copy()

    def coefficients(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(_product(self._inverse, targets))[: len(self.centres)]

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        """Each row's scores from a fit without it. `targets` are padded with zeros."""
        return targets - np.asarray(_product(self._inverse, targets)) / self._diagonal


def _inverse_root(matrix: np.ndarray, floor: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix.astype(np.float64))
    return vectors / np.sqrt(np.maximum(values, floor))


class LowRank:
    """Nyström's form, on some of the rows as centres. The hat matrix is UUᵀ, with U in blocks."""

    def __init__(self, inputs: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> None:
        self.centres = centres
        # The floor keeps repeated centres from blowing up the rounding of float32.
        whiten = _inverse_root(np.concatenate(list(kernel_blocks(centres, centres, widths))), 1e-3)
        self._blocks, gram = [], RIDGE * np.eye(len(centres))
        for start in range(0, len(inputs), _LOW_RANK_BLOCK):
            rows = inputs[start : start + _LOW_RANK_BLOCK]
            block = padded(np.concatenate(list(kernel_blocks(rows, centres, widths))))
            self._blocks.append(_product(block, whiten.astype(np.float32)))
            gram += np.asarray(_transposed_product(self._blocks[-1], self._blocks[-1]))
        solve = _inverse_root(gram, RIDGE)
        for index, block in enumerate(self._blocks):
            self._blocks[index] = _product(block, solve.astype(np.float32))
        self._to_centres = whiten @ solve
        leverage = np.concatenate([np.square(block).sum(1) for block in self._blocks])
        self._leverage = np.minimum(leverage, 0.99)[:, None]

    def _projected(self, targets: np.ndarray) -> np.ndarray:
        parts = np.split(targets, range(_LOW_RANK_BLOCK, len(targets), _LOW_RANK_BLOCK))
        return np.sum(list(map(_transposed_product, self._blocks, parts)), 0)

    def coefficients(self, targets: np.ndarray) -> np.ndarray:
        return self._to_centres @ self._projected(targets)

    def left_out(self, targets: np.ndarray) -> np.ndarray:
        projected = self._projected(targets)
        fitted = np.concatenate([_product(block, projected) for block in self._blocks])
        return (fitted - self._leverage * targets) / (1 - self._leverage)
