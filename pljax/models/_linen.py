"""Calling a linen module, with its batch norm and dropout replaced by ours."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax

from pljax.models._batch import Training, batch_norm, dropout, given, mode_arguments
from pljax.models._layers import Dense


def _batch_norm(layer: Any, inputs: jax.Array, mask: Any, training: Training | None) -> jax.Array:
    running: Any = [layer.get_variable("batch_stats", name) for name in ("mean", "var")]
    affine = layer.get_variable("params", "scale", 1), layer.get_variable("params", "bias", 0)
    outputs, running = batch_norm(layer, inputs, mask, [*running, *affine], training)
    for name, value in zip(("mean", "var"), running, strict=True) if training else ():
        layer.put_variable("batch_stats", name, value)
    return outputs


def _interceptor(training: Training | None, features: list[Any]) -> Callable[..., Any]:
    def intercept(call: Callable[..., Any], args: tuple, kwargs: dict, context: Any) -> Any:
        layer = context.module
        known = isinstance(layer, nn.BatchNorm | nn.Dropout | nn.Dense | Dense)
        if not known or context.method_name != "__call__":
            return call(*args, **kwargs)
        inputs, arguments = given(layer, args, kwargs)
        if isinstance(layer, nn.Dense | Dense):
            features.append(inputs)
            return call(*args, **kwargs)
        switch = "deterministic" if isinstance(layer, nn.Dropout) else "use_running_average"
        if getattr(layer, switch) or arguments.get(switch):
            return call(*args, **kwargs)
        if isinstance(layer, nn.Dropout):
            if training is None or not layer.rate:
                return inputs
            return dropout(layer, inputs, layer.make_rng(layer.rng_collection), training)
        if layer.is_initializing():
            return call(inputs, True if layer.use_running_average is None else None)
        return _batch_norm(layer, inputs, arguments.get("mask"), training)

    return intercept


def init(module: nn.Module, key: jax.Array, inputs: jax.Array) -> tuple[Any, Any]:
    with nn.intercept_methods(_interceptor(None, [])):
        statistics = dict(module.init(key, inputs, **mode_arguments(module, False)))
    return statistics.pop("params"), statistics


def call(
    module: nn.Module, params: Any, statistics: Any, inputs: jax.Array, training: Training | None
) -> tuple[jax.Array, Any, Any]:
    key, features = training.key if training else jax.random.key(0), [None]
    with nn.intercept_methods(_interceptor(training, features)):
        logits, changed = module.apply(
            {"params": params, **statistics},
            inputs,
            **mode_arguments(module, training is not None),
            # Flax serves every stream that it is not given from "params".
            rngs={"dropout": key, "params": jax.random.fold_in(key, 1)},
            mutable=list(statistics),
        )
    return logits, features[-1], changed
