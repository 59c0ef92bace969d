"""Two ways to tell XLA when to compute an array. Neither changes a value."""

import jax
import jax.numpy as jnp


def stored(array: jax.Array) -> jax.Array:
    """The same values, written to memory once.

    On the CPU, XLA fuses arithmetic into the gathers and slices that read it, and repeats it for
    each. It ignores `optimization_barrier` there, but never fuses across a scatter.
    """
    array = jnp.asarray(array)
    return jax.lax.platform_dependent(
        cpu=lambda: array.at[(jnp.zeros(2, jnp.int32),) * array.ndim].add(0),
        default=lambda: array,
    )


def after(earlier: jax.Array, array: jax.Array) -> jax.Array:
    """`array`, held back until `earlier` is known.

    XLA computes all that it can at once, so every layer's scratch would be in memory together.
    """
    return array + (jnp.nan_to_num(earlier[(0,) * earlier.ndim]) * 0).astype(array.dtype)
