"""A linen or NNX module as two pure functions, which is all that the engine knows of it."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from pljax.errors import InputError
from pljax.models import _linen
from pljax.models._batch import Training


class Outputs(NamedTuple):
    """Attributes:
    logits: float32 ``[rows, k]``.
    features: what the last dense layer saw, ``[rows, width]``; the logits if there is none.
    """

    logits: jax.Array
    features: jax.Array


@dataclasses.dataclass(frozen=True, eq=False)
class Network:
    """Attributes:
    init: ``(key, inputs)`` to the parameters, and a dictionary of all other variables.
    call: with those, the inputs and a `Training` or None, to logits, features and new variables.
    """

    module: Any
    init: Callable[[jax.Array, jax.Array], tuple[Any, Any]]
    call: Callable[..., tuple[jax.Array, Any, Any]]

    def apply(
        self, params: Any, statistics: Any, inputs: jax.Array, training: Training | None = None
    ) -> tuple[Outputs, Any]:
        """The outputs and the new statistics. Without `training`, in evaluation mode."""
        logits, features, statistics = self.call(params, statistics, inputs, training)
        if features is None or len(features) != len(logits):
            features = logits
        outputs = logits, features.reshape(len(logits), -1)
        return Outputs(*(jnp.asarray(each, jnp.float32) for each in outputs)), statistics


@functools.lru_cache(maxsize=64)
def _of_linen(module: nn.Module) -> Network:
    return Network(
        module, functools.partial(_linen.init, module), functools.partial(_linen.call, module)
    )


def network_of(module: Any) -> Network:
    """Equal linen modules give the same network, so that they share compiled code."""
    if isinstance(module, nn.Module):
        try:
            return _of_linen(module)
        except TypeError:  # a field holds a list, which has no hash
            return _of_linen.__wrapped__(module)
    from pljax.models import _nnx

    if not isinstance(module, _nnx.Module):
        raise InputError(f"A model must be a linen or an NNX module, not {type(module).__name__}.")
    return Network(module, *_nnx.functions(module))
