"""The pair losses, as means over a batch's pairs."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from pljax.methods._objective import MethodState, Objective, Start, Step


def _pairs(candidates: jax.Array) -> jax.Array:
    return ~candidates & candidates.any(-1, keepdims=True)


def by_pair(loss: Callable[..., jax.Array]) -> Callable[[], Objective]:
    def mean(step: Step) -> tuple[jax.Array, None]:
        pairs = step.rows.mean(_pairs(step.candidates).sum(-1))
        return loss(step.outputs.logits, step.candidates) / jnp.where(pairs > 0, pairs, 1), None

    return lambda: Objective(loss=mean)


def by_batch(loss: Callable[..., jax.Array]) -> Callable[[], Objective]:
    def init(start: Start) -> MethodState:
        counts = _pairs(start.candidates).sum(0)
        return MethodState(shared=counts / jnp.maximum(counts.sum(), 1))

    def whole(step: Step) -> tuple[jax.Array, None]:
        batch = step.rows.whole((step.outputs.logits, step.candidates))
        return jnp.full(len(step.candidates), loss(*batch, shares=step.state.shared)), None

    return lambda: Objective(loss=whole, init=init)
