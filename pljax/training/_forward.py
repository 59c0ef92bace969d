"""Applies any linen module so that padding and the number of devices change nothing."""

import inspect
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp


def mode_arguments(model: nn.Module, train: bool) -> dict[str, Any]:
    """Tells a module its mode by whichever of the usual names it takes."""
    modes = {"train": train, "training": train, "is_training": train, "deterministic": not train}
    taken = inspect.signature(model.__call__).parameters  # type: ignore[attr-defined]
    return {name: mode for name, mode in modes.items() if name in taken}


def total(value: Any, axis: str | None) -> Any:
    return value if axis is None else jax.lax.psum(value, axis)


def _batch_norm(layer: Any, inputs: jax.Array, real: jax.Array, axis: str | None) -> jax.Array:
    """Statistics from sums and counts. Flax's own takes a mean of the devices' means."""
    values = inputs.astype(jnp.float32)
    reduced = tuple(range(values.ndim - 1))
    mask = real.reshape(-1, *[1] * (values.ndim - 1))
    count = total(real.sum(), axis) * (values[0].size // values.shape[-1])
    mean = total(jnp.where(mask, values, 0).sum(reduced), axis) / count
    centred = jnp.where(mask, values - mean, 0)
    variance = total(jnp.square(centred).sum(reduced), axis) / count
    for name, value in (("mean", mean), ("var", variance)):
        old = layer.get_variable("batch_stats", name)
        layer.put_variable("batch_stats", name, layer.momentum * old + (1 - layer.momentum) * value)
    scale = layer.get_variable("params", "scale", 1) * jax.lax.rsqrt(variance + layer.epsilon)
    outputs = centred * scale + layer.get_variable("params", "bias", 0)
    return outputs.astype(layer.dtype or jnp.float32)


def _dropout(layer: Any, inputs: jax.Array, rows: jax.Array) -> jax.Array:
    """One mask per example, keyed by its row."""
    key = layer.make_rng(layer.rng_collection)
    shared = {dimension % inputs.ndim for dimension in layer.broadcast_dims}
    shape = [1 if dimension in shared else size for dimension, size in enumerate(inputs.shape)]
    kept = jax.vmap(
        lambda row: jax.random.bernoulli(jax.random.fold_in(key, row), 1 - layer.rate, shape[1:])
    )(rows)
    return jnp.where(kept, inputs / (1 - layer.rate), 0)


def _switched_off(layer: Any, name: str, args: tuple, kwargs: dict) -> bool:
    return nn.merge_param(name, getattr(layer, name), args[1] if args[1:] else kwargs.get(name))


def apply_training(
    model: nn.Module,
    axis: str | None,
    params: Any,
    statistics: Any,
    inputs: jax.Array,
    rows: jax.Array,
    key: jax.Array,
) -> tuple[jax.Array, Any]:
    """Logits in training mode, and the new non-parameter variables. Padding has the row -1."""

    def intercept(call: Callable[..., Any], args: tuple, kwargs: dict, context: Any) -> Any:
        layer = context.module
        ours = isinstance(layer, nn.BatchNorm | nn.Dropout) and context.method_name == "__call__"
        if not ours or not args or args[0].shape[:1] != rows.shape:
            return call(*args, **kwargs)
        if (
            isinstance(layer, nn.BatchNorm)
            and layer.axis in (-1, args[0].ndim - 1)
            and not _switched_off(layer, "use_running_average", args, kwargs)
        ):
            return _batch_norm(layer, args[0], rows >= 0, axis)
        if (
            isinstance(layer, nn.Dropout)
            and 0 < layer.rate < 1
            and not _switched_off(layer, "deterministic", args, kwargs)
        ):
            return _dropout(layer, args[0], rows)
        return call(*args, **kwargs)

    with nn.intercept_methods(intercept):
        logits, changed = model.apply(
            {"params": params, **statistics},
            inputs,
            **mode_arguments(model, True),
            rngs={"dropout": key},
            mutable=list(statistics),
        )
    return logits.astype(jnp.float32), changed


def apply_evaluation(model: nn.Module, params: Any, statistics: Any, inputs: Any) -> jax.Array:
    logits = model.apply({"params": params, **statistics}, inputs, **mode_arguments(model, False))
    return jnp.asarray(logits, jnp.float32)
