"""Methods that store a weight for each example and class, and renew it when they see it."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from pljax import losses
from pljax.errors import unknown_name
from pljax.methods._objective import MethodState
from pljax.methods._record import Method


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


def cavl(*, second_pass: int = 1) -> Method:
    """Zhang et al. 2022: all weight on the candidate with the largest ``g · |1 - g|``.

    Args:
      second_pass: 1 takes g from a pass after the step, as the authors do; 0 from the step's own.
    """

    def most_activated(logits: jax.Array, candidates: jax.Array) -> jax.Array:
        best = jnp.where(candidates, logits * jnp.abs(1 - logits), -jnp.inf).argmax(-1)
        return jax.nn.one_hot(best, logits.shape[-1]) * candidates

    return _reweighted(most_activated, second_pass=bool(second_pass))


def leveraged(*, beta: float = 1.0, psi: str = "sigmoid", start: str = "uniform") -> Method:
    """Wen et al. 2021: respective normalisation, from a second pass after the step.

    Args:
      beta: the weight of the term on the non-candidates.
      psi: see `pljax.losses.leveraged_weighted`.
      start: the first weights are 1/k ("uniform"), as the authors' are, or "normalised" to 1/m
        inside the set and 1/(k - m) outside.
    """
    if start not in ("uniform", "normalised"):
        raise unknown_name("start", start, ("uniform", "normalised"))

    def init(candidates: jax.Array) -> MethodState:
        if start == "uniform":
            return MethodState(jnp.full(candidates.shape, 1 / candidates.shape[-1]))
        return MethodState(losses.leveraged_weights(jnp.zeros(candidates.shape), candidates))

    return Method(
        init=init,
        loss=lambda logits, candidates, state: losses.leveraged_weighted(
            logits, candidates, state.examples, beta=beta, psi=psi
        ),
        after_step=lambda logits, candidates, _: losses.leveraged_weights(logits, candidates),
        second_pass=True,
    )
