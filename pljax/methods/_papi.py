"""PaPi: a prototype classifier on mixed views is aligned with the soft labels."""

from typing import Any

import jax
import jax.numpy as jnp

from pljax.losses import candidate_posterior, weighted_cross_entropy
from pljax.methods import _parts
from pljax.methods._objective import MethodState, Objective, Start, Step
from pljax.methods._weighted import even_weights


def papi(*, temperature: float = 0.3, alpha: float = 8.0, ramp_up: float = 10 / 500) -> Objective:
    """Xia et al. 2023.

    Args:
      temperature: of the prototype classifier.
      alpha: of the Beta distribution of the mixing weight.
      ramp_up: the share of the run over which the alignment's weight rises from 0 to 1.
    """

    def init(start: Start) -> MethodState:
        prototypes = jnp.zeros((start.candidates.shape[1], _parts.EMBEDDING))
        return MethodState(even_weights(start.candidates), prototypes)

    def embedded(step: Step, inputs: jax.Array) -> jax.Array:
        return _parts.embed(step.params.own, step.forward(step.params.network, inputs).features)

    def loss(step: Step) -> tuple[jax.Array, Any]:
        (weights, prototypes), logits = step.state, step.outputs.logits
        keep = _parts.between(step, 0.95, 0.8)
        weights = keep * weights + (1 - keep) * candidate_posterior(logits, step.candidates)
        views, blend = _parts.mixed(step, (step.views, weights), alpha, mostly_own=False)
        alignment = sum(
            weighted_cross_entropy(embedded(step, view) @ prototypes.T / temperature, blend)
            for view in views
        )
        total = weighted_cross_entropy(logits, weights) + _parts.ramp(step, ramp_up) * alignment
        return total, weights

    def after_step(step: Step, weights: jax.Array, updated: Step) -> MethodState:
        labels, prototypes = _parts.best(step.outputs.logits, step.candidates), step.state.shared
        keep = _parts.between(step, 0.9, 0.5)
        first = _parts.embed(step.params.own, step.outputs.features)
        for embeddings in (first, embedded(step, step.views[1])):
            prototypes = _parts.moved_prototypes(step, prototypes, embeddings, labels, keep)
        return MethodState(weights, prototypes)

    return Objective(
        loss=loss,
        views=("weak", "strong"),
        parameters=_parts.new_head,
        init=init,
        after_step=after_step,
    )
