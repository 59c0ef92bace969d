"""PiCO: contrastive learning, and prototypes that choose among the candidates."""

from typing import Any

import jax
import jax.numpy as jnp

from pljax.losses import weighted_cross_entropy
from pljax.methods._contrast import Items, embeddings, new_memory, pool_of, renewed, toward
from pljax.methods._objective import MethodState, Objective, Step
from pljax.methods._parts import best, new_head, warming_up
from pljax.methods._weighted import even_weights


def pico(*, contrast: float = 0.5, warm_up: float = 1 / 800) -> Objective:
    """Wang et al. 2022.

    Args:
      contrast: the weight of the contrastive term.
      warm_up: the share of the run in which the labels stay even, and only views are contrasted.
    """

    def loss(step: Step) -> tuple[jax.Array, Any]:
        (weights, memory), warm = step.state, warming_up(step, warm_up)
        queries, keys = embeddings(step, memory)
        labels = best(step.outputs.logits, step.candidates)
        nearest = best(queries @ memory.prototypes.T, step.candidates)
        weights = jnp.where(warm, weights, toward(step, weights, nearest))
        items = Items(keys, labels, labels >= 0)
        pool = pool_of(step, queries, items, memory.queue)
        pull = jnp.where(warm, pool.by_example(), pool.by_label(labels))
        total = weighted_cross_entropy(step.outputs.logits, weights) + contrast * pull
        return total, (weights, queries, items)

    return Objective(
        loss=loss,
        views=("weak", "strong"),
        parameters=new_head,
        init=lambda start: MethodState(even_weights(start.candidates), new_memory(start)),
        after_step=lambda step, notes, updated: MethodState(
            notes[0], renewed(step, step.state.shared, updated.params, *notes[1:])
        ),
    )
