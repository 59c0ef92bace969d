"""A trained network on its own, and as arrays that can be stored."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pljax.models import Network, network_of
from pljax.training._state import named

_BLOCK = 256


@functools.partial(jax.jit, static_argnums=0)
def _logits(network: Network, variables: dict[str, Any], inputs: jax.Array) -> jax.Array:
    statistics = {name: each for name, each in variables.items() if name != "params"}
    return network.apply(variables["params"], statistics, inputs)[0].logits


class Predictor(NamedTuple):
    """`variables` are as `Trainer.variables` gives them."""

    module: Any
    variables: dict[str, Any]

    def logits(self, inputs: np.ndarray, offset: Any = 0.0, scale: Any = 1.0) -> np.ndarray:
        network, variables, parts = network_of(self.module), jax.device_put(self.variables), []
        for start in range(0, len(inputs), _BLOCK):
            rows = ((inputs[start : start + _BLOCK] - offset) / scale).astype(np.float32)
            full = np.resize(rows, (_BLOCK, *rows.shape[1:]))  # one shape, so one compilation
            parts.append(np.asarray(_logits(network, variables, full), np.float64)[: len(rows)])
        return np.concatenate(parts)

    def arrays(self) -> dict[str, np.ndarray]:
        return named(self.variables)

    @classmethod
    def of(cls, module: Any, shape: tuple[int, ...], arrays: dict[str, np.ndarray]) -> "Predictor":
        """From `arrays`, for inputs whose rows have this shape."""
        init = network_of(module).init
        params, statistics = jax.eval_shape(init, jax.random.key(0), jnp.zeros((1, *shape), "f"))
        like = {"params": params, **statistics}
        leaves = [arrays[name] for name in named(like)]
        return cls(module, jax.tree.unflatten(jax.tree.structure(like), leaves))
