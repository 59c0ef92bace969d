"""Methods that store a weight for each example and class, and renew it when they see it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pljax import losses
from pljax._checks import check_range
from pljax.methods._record import Epoch, Method, MethodState


def even_weights(candidates: jax.Array) -> jax.Array:
    return losses.candidate_posterior(jnp.zeros(candidates.shape), candidates)


def _reweighted(renew: Callable[[jax.Array, jax.Array], jax.Array], second_pass: bool) -> Method:
    return Method(
        init=lambda candidates: MethodState(even_weights(candidates)),
        loss=lambda logits, _, state: losses.weighted_cross_entropy(logits, state.examples),
        after_step=lambda logits, candidates, _: renew(logits, candidates),
        second_pass=second_pass,
    )


def proden() -> Method:
    """Lv et al. 2020: the softmax over the set, from the step's own logits."""
    return _reweighted(losses.candidate_posterior, second_pass=False)


def rc() -> Method:
    """Feng et al. 2020: as `proden`, from a second pass after the step."""
    return _reweighted(losses.candidate_posterior, second_pass=True)


def cavl() -> Method:
    """Zhang et al. 2022: all weight on the candidate with the largest ``g · |1 - g|``."""

    def most_activated(logits: jax.Array, candidates: jax.Array) -> jax.Array:
        best = jnp.where(candidates, logits * jnp.abs(1 - logits), -jnp.inf).argmax(-1)
        return jax.nn.one_hot(best, logits.shape[-1]) * candidates

    return _reweighted(most_activated, second_pass=False)


def leveraged(*, beta: float = 1.0, psi: str = "sigmoid") -> Method:
    """Wen et al. 2021: respective normalisation, from a second pass after the step."""
    return Method(
        init=lambda candidates: MethodState(
            losses.leveraged_weights(jnp.zeros(candidates.shape), candidates)
        ),
        loss=lambda logits, candidates, state: losses.leveraged_weighted(
            logits, candidates, state.examples, beta=beta, psi=psi
        ),
        after_step=lambda logits, candidates, _: losses.leveraged_weights(logits, candidates),
        second_pass=True,
    )


class _Purified(NamedTuple):
    weights: jax.Array
    recent: jax.Array
    kept: jax.Array


def pop(
    *, warm_up: int = 20, window: int = 5, threshold: float = 1e-3, growth: float = 1.5
) -> Method:
    """Xu et al. 2023: `proden`, while candidates with little recent weight leave their sets.

    Args:
      warm_up: the epochs before any candidate leaves.
      window: the recent weight is a running mean over about this many epochs.
      threshold: θ at first. A candidate leaves under θ times its set's largest recent weight.
      growth: θ grows by this factor in an epoch in which nothing leaves, up to 0.4.
    """
    check_range("warm_up", warm_up, 0, jnp.inf, "[)")
    check_range("window", window, 1, jnp.inf, "[)")
    check_range("threshold", threshold, 0, 0.4)
    check_range("growth", growth, 1, jnp.inf, "[)")

    def init(candidates: jax.Array) -> MethodState:
        weights = even_weights(candidates)
        return MethodState(_Purified(weights, weights, candidates), jnp.float32(threshold))

    def after_step(logits: jax.Array, candidates: jax.Array, state: MethodState) -> _Purified:
        _, recent, kept = state.examples
        weights = losses.candidate_posterior(logits, kept)
        return _Purified(weights, recent + (weights - recent) / window, kept)

    def after_epoch(
        epoch: Epoch, logits: None, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        weights, recent, kept = state.examples
        started = epoch.number >= warm_up
        largest = jnp.where(kept, recent, 0).max(-1, keepdims=True)
        leaving = started & kept & (recent < state.shared * largest)
        kept &= ~leaving
        weights = losses.candidate_posterior(jnp.log(weights), kept)
        grown = jnp.minimum(state.shared * growth, 0.4)
        theta = jnp.where(started & ~leaving.any(), grown, state.shared)
        return MethodState(_Purified(weights, recent, kept), theta)

    return Method(
        init=init,
        loss=lambda logits, _, state: losses.weighted_cross_entropy(logits, state.examples.weights),
        after_step=after_step,
        after_epoch=after_epoch,
    )
