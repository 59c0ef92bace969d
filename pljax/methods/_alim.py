"""ALIM: PiCO with mixup, in which a non-candidate may win if it is far enough ahead."""

from typing import Any

import jax
import jax.numpy as jnp

from pljax._checks import check_range
from pljax.losses import weighted_cross_entropy
from pljax.methods import _contrast
from pljax.methods._objective import Epoch, MethodState, Objective, Start, Step
from pljax.methods._parts import best, mixed, new_head
from pljax.methods._weighted import even_weights

_NEVER = -1e9  # log 0, but finite


def alim(*, noise_rate: float = 0.0, warm_up: float = 80 / 1000) -> Objective:
    """Xu et al. 2023, in its one-hot form.

    Args:
      noise_rate: how often the sets miss the truth. The method must be told.
      warm_up: the share of the run in which the sets are trusted.
    """
    check_range("noise_rate", noise_rate, 0, 1)

    def init(start: Start) -> MethodState:
        examples = even_weights(start.candidates), jnp.zeros(len(start.candidates))
        return MethodState(examples, (_contrast.new_memory(start), jnp.array(_NEVER)))

    def loss(step: Step) -> tuple[jax.Array, Any]:
        (weights, _), (memory, log_trust) = step.state
        logits, inside = step.outputs.logits, step.candidates
        queries, keys = _contrast.embeddings(step, memory)
        closeness = queries @ memory.prototypes.T / _contrast.TEMPERATURE
        handicap, labelled = jnp.where(inside, 0, log_trust), inside.any(-1, keepdims=True)
        labels = best(logits + handicap, labelled)
        weights = _contrast.toward(step, weights, best(closeness + handicap, labelled))
        items = _contrast.Items(keys, labels, labels >= 0)
        inputs, blend = mixed(step, (step.views[0], weights), 4.0)
        total = (
            weighted_cross_entropy(logits, weights)
            + 0.5 * _contrast.pool_of(step, queries, items, memory.queue).by_label(labels)
            + weighted_cross_entropy(step.forward(step.params.network, inputs).logits, blend)
        )
        top = [closeness.max(-1, initial=_NEVER, where=side) for side in (inside, ~inside)]
        return total, ((weights, top[0] - top[1]), queries, items)

    def after_step(step: Step, notes: Any, updated: Step) -> MethodState:
        memory, log_trust = step.state.shared
        memory = _contrast.renewed(step, memory, updated.params, *notes[1:])
        return MethodState(notes[0], (memory, log_trust))

    def after_epoch(
        epoch: Epoch, _: None, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        leads = jnp.where(candidates.any(-1), state.examples[1], jnp.nan)
        log_trust = jnp.minimum(jnp.nanquantile(leads, noise_rate), 0)
        log_trust = jnp.where(epoch.number < warm_up * epoch.total, _NEVER, log_trust)
        return state._replace(shared=(state.shared[0], log_trust))

    return Objective(
        loss=loss,
        views=("weak", "strong"),
        parameters=new_head,
        init=init,
        after_step=after_step,
        after_epoch=after_epoch,
    )
