"""IDGP: one network for the true label, and a second for how wrong labels join the set."""

from typing import Any

import jax
import jax.numpy as jnp
from optax.losses import sigmoid_binary_cross_entropy

from pljax._checks import check_range
from pljax._logspace import masked_softmax
from pljax.losses import weighted_cross_entropy
from pljax.methods._objective import MethodState, Objective, Start, Step
from pljax.methods._parts import logits_by_view, ramp, warming_up
from pljax.methods._weighted import even_weights


def idgp(
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    theta: float = 1.0,
    gamma: float = 1.0,
    temperature: float = 1.0,
    set_temperature: float = 1.0,
    warm_up: float = 3 / 500,
    views: int = 3,
) -> Objective:
    """Qiao et al. 2023. They tune every weight by dataset; these are PLENCH's.

    Args:
      alpha: the weight of the classifier's own soft labels.
      beta: of those that the second network implies.
      theta: of the second network's own soft labels.
      gamma: of its likelihood of the sets.
      temperature: of the classifier.
      set_temperature: of the second network.
      warm_up: the share of the run with the own soft labels alone; at least one epoch.
      views: a weak one, and the rest strong.
    """
    check_range("views", views, 1, 8)

    def init(start: Start) -> MethodState:
        return MethodState((even_weights(start.candidates), start.candidates.astype(jnp.float32)))

    def of_view(step: Step, logits: jax.Array, joins: jax.Array) -> jax.Array:
        (weights, joined), sets = step.state.examples, step.candidates
        g, h = logits / temperature, joins / set_temperature
        own = weighted_cross_entropy(g, weights), sigmoid_binary_cross_entropy(h, joined).sum(-1)
        believed = jax.nn.one_hot(weights.argmax(-1), h.shape[-1], dtype=bool)
        implied = weighted_cross_entropy(g, masked_softmax(jnp.where(believed, h, -h), sets))
        posterior = jax.lax.stop_gradient(masked_softmax(g, sets))
        of_sets = sigmoid_binary_cross_entropy(h, sets * 1.0) + posterior * jax.nn.softplus(h)
        plain = weighted_cross_entropy(logits, weights) + (joined * jax.nn.softplus(-joins)).sum(-1)
        total = alpha * own[0] + beta * implied + theta * own[1] + gamma * of_sets.sum(-1)
        return jnp.where(warming_up(step, warm_up), sum(own), total + ramp(step, 0.2) * plain)

    def loss(step: Step) -> tuple[Any, Any]:
        logits, sets = logits_by_view(step), step.candidates
        joins = [step.forward(step.params.own, view).logits for view in step.views]
        weights = masked_softmax(logits[0] / temperature, sets)
        joined = jax.nn.sigmoid(joins[0] / set_temperature) * sets
        total = sum(of_view(step, *pair) for pair in zip(logits, joins, strict=True))
        return total, (weights, joined)

    return Objective(
        loss=loss,
        views=("weak", *["strong"] * (views - 1)),
        parameters=lambda start: start.another_network(start.key),
        init=init,
        after_step=lambda step, examples, updated: MethodState(examples),
    )
