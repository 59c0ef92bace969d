"""The numbering of candidate sets in a table."""

import jax
import jax.numpy as jnp
import numpy as np

from pljax.errors import InputError

MAX_TABLE_CLASSES = 20


def check_classes(num_classes: object) -> int:
    if not isinstance(num_classes, int | np.integer) or num_classes < 2:
        raise InputError(f"num_classes must be an integer of at least 2, but is {num_classes!r}.")
    return int(num_classes)


def count_sets(num_classes: int) -> int:
    if check_classes(num_classes) > MAX_TABLE_CLASSES:
        raise InputError(
            f"A table over the sets of {num_classes} classes is too large: the limit is "
            f"{MAX_TABLE_CLASSES} classes. Use a uniform process or a flipping matrix."
        )
    return 2 ** int(num_classes) - 2


def all_sets(num_classes: int) -> np.ndarray:
    """Every set but the empty and the full one, as bool ``[2^k - 2, k]``.

    This is the column order of a table: set j holds class i if bit i of ``j + 1`` is set.

    Examples:
      >>> all_sets(3).astype(int).tolist()
      [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 1], [0, 1, 1]]
    """
    codes = np.arange(1, count_sets(num_classes) + 1)
    return np.stack([(codes >> bit) & 1 == 1 for bit in range(num_classes)], axis=1)


def code_of(candidates: jax.Array) -> jax.Array:
    """The set as a binary number, from 0 for the empty set to 2^k - 1 for the full one."""
    return jnp.sum(candidates.astype(jnp.int32) << jnp.arange(candidates.shape[-1]), -1)


def by_code(per_set: jax.Array) -> jax.Array:
    """Adds zeros for the empty and the full set, so that `code_of` indexes the last axis."""
    return jnp.pad(per_set, [(0, 0)] * (per_set.ndim - 1) + [(1, 1)])
