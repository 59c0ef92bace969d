"""POP: progressive purification of the candidate sets."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from pljax import losses
from pljax._checks import check_range
from pljax.errors import unknown_name
from pljax.methods._objective import Epoch, MethodState
from pljax.methods._record import Method
from pljax.methods._weighted import even_weights

_LARGEST_THRESHOLD = 0.4
_QUIET_SHARE = 1e-4  # of all entries


class _Purified(NamedTuple):
    weights: jax.Array
    recent: jax.Array
    kept: jax.Array


def pop(
    *,
    warm_up: int = 20,
    window: int = 5,
    threshold: float = 1e-3,
    growth: float = 1.001,
    purge: str = "periodic",
) -> Method:
    """Xu et al. 2023: `proden`, while candidates with little recent weight leave their sets.

    Args:
      warm_up: the epochs before any candidate leaves.
      window: the epochs that count as recent.
      threshold: θ at first. A candidate leaves under θ times its set's largest recent weight.
      growth: θ grows by this factor, up to 0.4, after a purge in which next to nothing leaves.
      purge: "periodic" is the authors': once a window, on its plain mean, from which the weights
        then restart. "running" purges every epoch, on a running mean.
    """
    check_range("warm_up", warm_up, 0, jnp.inf, "[)")
    check_range("window", window, 1, jnp.inf, "[)")
    check_range("threshold", threshold, 0, _LARGEST_THRESHOLD)
    check_range("growth", growth, 1, jnp.inf, "[)")
    if purge not in ("periodic", "running"):
        raise unknown_name("purge", purge, ("periodic", "running"))

    def init(candidates: jax.Array) -> MethodState:
        weights = even_weights(candidates)
        return MethodState(_Purified(weights, weights, candidates), jnp.float32(threshold))

    def after_step(logits: jax.Array, candidates: jax.Array, state: MethodState) -> _Purified:
        weights = losses.candidate_posterior(logits, state.examples.kept)
        return state.examples._replace(weights=weights)

    def after_epoch(
        epoch: Epoch, logits: None, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        weights, recent, kept = state.examples
        periodic = purge == "periodic"
        seen = jnp.minimum((epoch.number - warm_up - 1) % window + 1, epoch.number)
        recent += (weights - recent) / (seen if periodic else window)
        due = epoch.number >= warm_up
        if periodic:
            due &= (epoch.number - warm_up) % window == 0
            weights = jnp.where(due, recent, weights)
        largest = jnp.where(kept, recent, 0).max(-1, keepdims=True)
        leaving = due & kept & (recent < state.shared * largest)
        kept &= ~leaving
        quiet = leaving.mean() < _QUIET_SHARE if periodic else ~leaving.any()
        grown = jnp.minimum(state.shared * growth, _LARGEST_THRESHOLD)
        purified = _Purified(losses.candidate_posterior(jnp.log(weights), kept), recent, kept)
        return MethodState(purified, jnp.where(due & quiet, grown, state.shared))

    return Method(
        init=init,
        loss=lambda logits, _, state: losses.weighted_cross_entropy(logits, state.examples.weights),
        after_step=after_step,
        after_epoch=after_epoch,
    )
