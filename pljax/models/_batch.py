"""Batch norm and dropout on which padding and the number of devices have no effect."""

import inspect
import math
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


class _Over(NamedTuple):
    """Where a batch norm takes its statistics."""

    axes: tuple[int, ...]
    devices: str | None
    epsilon: float

    def sum(self, terms: jax.Array, counted: jax.Array) -> jax.Array:
        """On this device. Masking comes as late as it can, where the array is small."""
        early = tuple(axis for axis in self.axes if counted.shape[axis] == 1)
        return jnp.where(counted, terms.sum(early, keepdims=True), 0).sum(self.axes, keepdims=True)

    def mean(self, sums: jax.Array, like: jax.Array, counted: jax.Array) -> jax.Array:
        spread = math.prod(like.shape[axis] // counted.shape[axis] for axis in self.axes)
        both = sums, spread * counted.sum(self.axes, jnp.float32, keepdims=True)
        return jnp.divide(*(both if self.devices is None else jax.lax.psum(both, self.devices)))


def _normalise_forward(over: _Over, values: Any, scale: Any, bias: Any, masks: Any) -> Any:
    real, counted = masks
    mean = over.mean(over.sum(values, counted), values, counted)
    variance = over.mean(over.sum(jnp.square(values - mean), counted), values, counted)
    inverse = jax.lax.rsqrt(variance + over.epsilon)
    outputs = (values - mean) * (real * scale * inverse) + bias
    return (outputs, mean, variance), (values, mean, inverse, scale, masks)


def _normalise_backward(over: _Over, saved: Any, cotangents: Any) -> Any:
    """Two sums and one pass, where autodiff would keep and read several copies of the batch."""
    (values, mean, inverse, scale, (real, counted)), cotangent = saved, cotangents[0]
    of_bias = over.sum(cotangent, real)
    # Not from `values - mean`, which would then be kept from the forward pass.
    of_scale = (over.sum(cotangent * values, real) - mean * of_bias) * inverse
    shift, slope = (counted * over.mean(each, values, counted) for each in (of_bias, of_scale))
    of_values = (cotangent - shift - (values - mean) * (slope * inverse)) * (real * scale * inverse)
    return of_values, of_scale, of_bias, None


_normalise = jax.custom_vjp(lambda *given: _normalise_forward(*given)[0], nondiff_argnums=(0,))
_normalise.defvjp(_normalise_forward, _normalise_backward)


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
    mean, variance, scale, bias = (
        jnp.reshape(x, shape) if jnp.ndim(x) else jnp.full(shape, x, jnp.float32) for x in stored
    )
    running = stored[:2]
    if training is None:
        outputs = (values - mean) * (scale * jax.lax.rsqrt(variance + layer.epsilon)) + bias
    else:
        real = (training.rows_of(inputs) >= 0).reshape(-1, *[1] * (values.ndim - 1))
        masks = real, real if mask is None else real & mask
        over = _Over(reduced, training.axis, layer.epsilon)
        outputs, *found = _normalise(over, values, scale, bias, masks)
        running = [
            layer.momentum * old + (1 - layer.momentum) * new.reshape(old.shape)
            for old, new in zip(running, found, strict=True)
        ]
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
