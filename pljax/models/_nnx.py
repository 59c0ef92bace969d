"""Calling an NNX module, with its batch norm and dropout replaced by ours."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
from flax import nnx
from flax.nnx import Module as Module

from pljax.models._batch import Training, batch_norm, dropout, given, mode_arguments


def _intercept(module: Module, training: Training | None, features: list[Any]) -> None:
    """NNX has no hook for this, so each layer of a fresh copy gets a subclass."""
    draws = itertools.count()

    def call(layer: Any, *args: Any, **kwargs: Any) -> jax.Array:
        original: Any = super(type(layer), layer)
        inputs, arguments = given(original, args, kwargs)
        switch = "deterministic" if isinstance(layer, nnx.Dropout) else "use_running_average"
        if isinstance(layer, nnx.Linear):
            features.append(inputs)
        if isinstance(layer, nnx.Linear) or training is None or arguments.get(switch):
            return original.__call__(*args, **kwargs)
        if isinstance(layer, nnx.Dropout):
            return dropout(layer, inputs, jax.random.fold_in(training.key, next(draws)), training)
        scale = 1 if layer.scale is None else layer.scale[...]
        bias = 0 if layer.bias is None else layer.bias[...]
        stored = layer.mean[...], layer.var[...], scale, bias
        outputs, running = batch_norm(layer, inputs, arguments.get("mask"), stored, training)
        layer.mean[...], layer.var[...] = running
        return outputs

    for _, layer in nnx.iter_modules(module):
        if (kind := type(layer)) in (nnx.BatchNorm, nnx.Dropout, nnx.Linear):
            metaclass: Any = type(kind)
            subclass = metaclass(kind.__name__, (kind,), {"__call__": call})
            object.__setattr__(layer, "__class__", subclass)


def functions(module: Module) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`init` gives the weights that the module has now, whatever the key."""
    kinds: Any = nnx.Param, nnx.RngKey, nnx.RngCount, ...
    parts: Any = nnx.split(nnx.clone(module), *kinds)
    graph, first_params, keys, counts, first_rest = parts

    def call(params: Any, statistics: Any, inputs: jax.Array, training: Training | None) -> Any:
        key, streams = training.key if training else jax.random.key(0), itertools.count(2**16)
        fresh = jax.tree.map(
            lambda old: jax.random.split(jax.random.fold_in(key, next(streams)), old.shape), keys
        )
        copy = nnx.merge(graph, params, fresh, counts, statistics["state"], copy=True)
        copy.train() if training else copy.eval()
        features = [None]
        _intercept(copy, training, features)
        logits = copy(inputs, **mode_arguments(copy, training is not None))
        return logits, features[-1], {"state": nnx.state(copy, *kinds)[-1]}

    return lambda key, inputs: (first_params, {"state": first_rest}), call
