"""The method that estimates how often the truth is missing."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from pljax import losses, noise
from pljax._checks import check_range
from pljax._logspace import log_one_minus, masked_softmax, zero_if_empty
from pljax.methods._objective import Epoch, MethodState
from pljax.methods._record import Method
from pljax.methods._weighted import even_weights

_DOUBTFUL = 0.03  # the noise rate from which the non-candidates are no longer trusted
_NOISY = 0.1  # and from which sharpening is at its full strength
_CLEAN_SHARPENING = 0.3
_WARM_UP = 0.1  # the share of the epochs over which doubt sets in; early errors look like noise


class _Beliefs(NamedTuple):
    log_mean: jax.Array  # the log of the running mean of the predictions
    posterior: jax.Array
    against: jax.Array  # the weights of the term on the non-candidates
    seen: jax.Array | None  # the log-probabilities in the row's last step, or 0 before its first


class _Noise(NamedTuple):
    rates: jax.Array
    affinity: jax.Array


def _balanced(log_p: jax.Array, candidates: jax.Array) -> jax.Array:
    """Moves the classes' shares toward those in the sets.

    Otherwise a class that starts behind is never predicted, and its rows are taken for noise.
    """
    offered = even_weights(candidates).sum(0) + 1
    predicted = (jnp.exp(log_p) * candidates.any(-1, keepdims=True)).sum(0) + 1
    return log_p + jnp.log(offered / predicted)


def noise_aware(
    *, memory: float = 0.5, sharpening: float = 1.0, beta: float = 2.0, views: int = 2
) -> Method:
    """Cross-entropy on a posterior that may leave the set, renewed once per epoch.

    Args:
      memory: the share of the old predictions in their running mean.
      sharpening: that mean is raised to a power, which grows from 1 by this much over the epochs,
        so that the network does not hedge toward the noise. Clean sets get 0.3 of it.
      beta: the weight of LW's term on the non-candidates. It fades out on doubtful sets, where
        it would teach the network the wrong ones.
      views: 1 predicts each row after the epoch, on a shifted image. 2 joins that with the view of
        its training step, taken before the network has learnt from it again.
    """
    check_range("views", views, 1, 2)
    check_range("memory", memory, 0, 1, "[)")
    check_range("sharpening", sharpening, 0, jnp.inf, "[)")
    check_range("beta", beta, 0, jnp.inf, "[)")

    def init(candidates: jax.Array) -> MethodState:
        zeros, k = jnp.zeros(candidates.shape), candidates.shape[-1]
        beliefs = _Beliefs(zeros, even_weights(candidates), zeros, zeros if views > 1 else None)
        return MethodState(beliefs, _Noise(jnp.zeros(k + 1), jnp.ones((k, k))))

    def loss(logits: jax.Array, candidates: jax.Array, state: MethodState) -> jax.Array:
        toward = losses.weighted_cross_entropy(logits, state.examples.posterior)
        away = -(state.examples.against * log_one_minus(jax.nn.log_softmax(logits))).sum(-1)
        return zero_if_empty(toward + away, candidates)

    def after_step(logits: jax.Array, candidates: jax.Array, state: MethodState) -> _Beliefs:
        return state.examples._replace(seen=jax.nn.log_softmax(logits))

    def after_epoch(
        epoch: Epoch, logits: jax.Array, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        if (seen := state.examples.seen) is not None:
            logits = (logits + seen) / (1 + seen.any(-1, keepdims=True))
        old = jnp.where(epoch.number == 1, 0, memory)
        log_mean = jnp.logaddexp(
            jnp.log(old) + state.examples.log_mean, jnp.log1p(-old) + jax.nn.log_softmax(logits)
        )
        balanced = _balanced(log_mean, candidates)
        rates = noise.anchor_rates(balanced, candidates)
        rate = rates[0]  # pooled over the sizes
        progress = jnp.sqrt((epoch.number - 1) / max(epoch.total - 1, 1))
        power = 1 + sharpening * progress * jnp.clip(rate / _NOISY, _CLEAN_SHARPENING, 1)
        doubt = rates * jnp.minimum(epoch.number / (_WARM_UP * epoch.total), 1)
        posterior = noise.posterior(power * balanced, candidates, doubt, state.shared.affinity)
        against = beta * jax.nn.relu(1 - rate / _DOUBTFUL) * masked_softmax(log_mean, ~candidates)
        affinity = noise.update_affinity(posterior, candidates)
        return MethodState(_Beliefs(log_mean, posterior, against, seen), _Noise(rates, affinity))

    return Method(
        init=init,
        loss=loss,
        after_step=after_step if views > 1 else None,
        after_epoch=after_epoch,
        needs_logits=True,
        shifted_logits=True,
        posterior=lambda state: state.examples.posterior,
    )
