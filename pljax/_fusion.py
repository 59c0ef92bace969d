"""A way to stop XLA from computing an array again for each place that reads it."""

import jax
import jax.numpy as jnp


def stored(array: jax.Array) -> jax.Array:
    """The same values, written to memory once.

    On the CPU, XLA fuses arithmetic into the gathers and slices that read it, and repeats it for
    each. It ignores `optimization_barrier` there, but never fuses across a scatter.
    """
    return jax.lax.platform_dependent(
        cpu=lambda: array.at[(jnp.zeros(2, jnp.int32),) * array.ndim].add(0),
        default=lambda: array,
    )
