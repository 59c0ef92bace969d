"""PiCO+: PiCO for noisy sets, which trusts only the rows near their prototype."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pljax.losses import weighted_cross_entropy
from pljax.methods import _contrast
from pljax.methods._objective import Epoch, MethodState, Objective, Start, Step
from pljax.methods._parts import best, mixed, new_head
from pljax.methods._weighted import even_weights

_NEIGHBOURS = 16


class _Beliefs(NamedTuple):
    weights: jax.Array
    closeness: jax.Array
    reliable: jax.Array


def _among(step: Step, losses: jax.Array, rows: jax.Array) -> jax.Array:
    """Scaled so that the batch's mean is the mean over these rows."""
    return jnp.where(rows, losses, 0) / jnp.maximum(step.rows.mean(rows), 1e-6)


def _nearest(pool: _contrast.Pool) -> jax.Array:
    scores = jnp.where(pool.others, pool.scores, -jnp.inf)
    largest, _ = jax.lax.top_k(scores, min(_NEIGHBOURS, scores.shape[1]))
    # Not the last column: with that slice, XLA sorts the whole pool on the CPU.
    return scores >= largest.min(-1, keepdims=True)


def pico_plus(
    *, trusted: float = 0.6, warm_up: float = 5 / 800, neighbours_from: float = 100 / 800
) -> Objective:
    """Wang et al. 2024.

    Args:
      trusted: the share of the rows that count as reliable.
      warm_up: the share of the run in which it is PiCO's warm-up; at least one epoch.
      neighbours_from: the share of the run after which the others pull their nearest neighbours.
    """

    def init(start: Start) -> MethodState:
        labelled = start.candidates.any(-1)
        beliefs = _Beliefs(even_weights(start.candidates), jnp.zeros(len(labelled)), labelled)
        return MethodState(beliefs, (_contrast.new_memory(start), jnp.array(True)))

    def loss(step: Step) -> tuple[jax.Array, Any]:
        (weights, _, reliable), (memory, warm) = step.state
        logits, labelled = step.outputs.logits, step.candidates.any(-1)
        queries, keys = _contrast.embeddings(step, memory)
        closeness = queries @ memory.prototypes.T
        labels = best(logits, step.candidates | (labelled & ~reliable)[:, None])
        moved = _contrast.toward(step, weights, best(closeness, step.candidates))
        weights = jnp.where(warm, weights, moved)
        guessed = jax.nn.softmax(closeness / _contrast.TEMPERATURE)
        targets = jnp.where(reliable[:, None], weights, guessed)
        items = _contrast.Items(keys, labels, reliable)
        pool = _contrast.pool_of(step, queries, items, memory.queue)

        late, near = step.progress >= neighbours_from, _nearest(pool)
        alike = (labels[:, None] == pool.items.labels) & pool.items.reliable
        pull = pool.loss(
            pool.own_key | jnp.where(reliable[:, None], alike, late & near), pool.others
        )
        inputs, blend = mixed(step, (step.views[0], targets), 4.0)
        own = weighted_cross_entropy(logits, targets)
        total = (
            weighted_cross_entropy(step.forward(step.params.network, inputs).logits, blend)
            + 2 * _among(step, own, reliable)
            + 0.1 * _among(step, own, ~reliable)
            + 0.1 * pool.by_label(labels)
            + jnp.where(late, jnp.where(reliable, 0.5, 0.1), 1) * pull
        )
        nearness = jnp.take_along_axis(closeness, best(logits, step.candidates)[:, None], 1)[:, 0]
        notes = _Beliefs(weights, nearness, reliable), queries, items
        return jnp.where(warm, own + 0.5 * pool.by_example(), total), notes

    def after_step(step: Step, notes: Any, updated: Step) -> MethodState:
        memory, warm = step.state.shared
        memory = _contrast.renewed(step, memory, updated.params, *notes[1:])
        return MethodState(notes[0], (memory, warm))

    def after_epoch(
        epoch: Epoch, _: None, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        warm, labelled = epoch.number < warm_up * epoch.total, candidates.any(-1)
        closeness = jnp.where(labelled, state.examples.closeness, jnp.nan)
        reliable = labelled & (warm | (closeness >= jnp.nanquantile(closeness, 1 - trusted)))
        return MethodState(state.examples._replace(reliable=reliable), (state.shared[0], warm))

    return Objective(
        loss=loss,
        views=("weak", "strong"),
        parameters=new_head,
        init=init,
        after_step=after_step,
        after_epoch=after_epoch,
    )
