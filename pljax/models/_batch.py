"""Batch norm and dropout on which padding and the number of devices have no effect."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp


class Training(NamedTuple):
    """A batch in training mode, on one device. `rows` are the examples' numbers; -1 is padding."""

    rows: jax.Array
    key: jax.Array
    axis: str | None

    def rows_of(self, inputs: jax.Array) -> jax.Array:
        """A layer may see the batch with more axes folded into its first."""
        times, rest = divmod(len(inputs), len(self.rows))
        return jnp.arange(len(inputs)) if rest else jnp.repeat(self.rows, times)


def mode_arguments(module: Any, train: bool) -> dict[str, Any]:
    """Tells a module its mode by whichever of the usual names it takes."""
    modes = dict.fromkeys(("train", "training", "is_training"), train)
    modes |= dict.fromkeys(("deterministic", "use_running_average"), not train)
    taken = inspect.signature(module.__call__).parameters
    return {name: mode for name, mode in modes.items() if name in taken}


def given(layer: Any, args: tuple, kwargs: dict) -> tuple[jax.Array, dict[str, Any]]:
    """A layer's input and all its arguments, however they were passed."""
    arguments = inspect.signature(layer.__call__).bind(*args, **kwargs).arguments
    return next(iter(arguments.values())), arguments


def batch_norm(
    layer: Any, inputs: jax.Array, mask: Any, stored: Sequence[Any], training: Training | None
) -> tuple[jax.Array, Sequence[Any]]:
    """The outputs, and the new running mean and variance. Flax's own averages the devices' means.

    `stored` holds the running mean and variance, the scale and the bias.
    """
    values = inputs.astype(jnp.float32)
    kept = [axis % values.ndim for axis in jax.tree.leaves(layer.axis)]
    reduced = tuple(axis for axis in range(values.ndim) if axis not in kept)
    shape = [size if axis in kept else 1 for axis, size in enumerate(values.shape)]
    mean, variance, scale, bias = (jnp.reshape(x, shape) if jnp.ndim(x) else x for x in stored)
    running = stored[:2]
    if training is not None:
        real = (training.rows_of(inputs) >= 0).reshape(-1, *[1] * (values.ndim - 1))
        counted = real if mask is None else real & mask

        def total(terms: Any) -> jax.Array:
            sums = jnp.where(counted, terms, 0).sum(reduced, keepdims=True)
            return sums if training.axis is None else jax.lax.psum(sums, training.axis)

        spread = [values.shape[axis] // counted.shape[axis] for axis in reduced]
        count = total(jnp.prod(jnp.array(spread, jnp.float32)))
        mean = total(values) / count
        values = jnp.where(real, values, mean)
        variance = total(jnp.square(values - mean)) / count
        running = [
            layer.momentum * old + (1 - layer.momentum) * new.reshape(old.shape)
            for old, new in zip(running, (mean, variance), strict=True)
        ]
    outputs = (values - mean) * (scale * jax.lax.rsqrt(variance + layer.epsilon)) + bias
    return outputs.astype(layer.dtype or jnp.float32), running


def dropout(layer: Any, inputs: jax.Array, key: jax.Array, training: Training) -> jax.Array:
    """One mask per example, keyed by its row."""
    shared = {dimension % inputs.ndim for dimension in layer.broadcast_dims}
    shape = [1 if dimension in shared else size for dimension, size in enumerate(inputs.shape)]
    rows, times = training.rows_of(inputs), max(len(inputs) // len(training.rows), 1)
    kept = jax.vmap(
        lambda row: jax.random.bernoulli(
            jax.random.fold_in(key, row), 1 - layer.rate, (times, *shape[1:])
        )
    )(rows[::times])
    kept = kept.reshape(-1, *shape[1:])[: len(inputs)]
    return jnp.where(kept, inputs / ((1 - layer.rate) or 1), 0)
