"""The method that estimates how often the truth is missing."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp

from pljax import losses, noise
from pljax._checks import check_range
from pljax._logspace import log_one_minus, masked_softmax, zero_if_empty
from pljax.methods._objective import Epoch, MethodState, Objective, Step
from pljax.methods._parts import logits_by_view
from pljax.methods._record import Method, lift
from pljax.methods._weighted import even_weights

_DOUBTFUL = 0.03  # the noise rate from which the non-candidates are no longer trusted
_FIRST_ANCHORS, _LAST_ANCHORS = 0.05, 0.5  # shares of the rows; a weak model is right on few
_FEWEST_ANCHORS = 2500  # rows; fewer are mostly those that the network has memorised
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


def _trust(rates: jax.Array) -> jax.Array:
    return jax.nn.relu(1 - rates[0] / _DOUBTFUL)  # entry 0 is pooled over the sizes


def _running_mean(old: jax.Array, memory: jax.Array, logits: jax.Array) -> jax.Array:
    return jnp.logaddexp(jnp.log(memory) + old, jnp.log1p(-memory) + jax.nn.log_softmax(logits))


def _believed(
    epoch: Epoch, logits: jax.Array, candidates: jax.Array, rates: jax.Array, old: _Noise
) -> tuple[jax.Array, _Noise]:
    doubt = rates * jnp.minimum(epoch.number / (_WARM_UP * epoch.total), 1)
    posterior = noise.posterior(logits, candidates, doubt, old.affinity)
    return posterior, _Noise(rates, noise.update_affinity(posterior, candidates))


def _with_strong_views(method: Method, count: int) -> Objective:
    """The method runs on a weak view, and the strong ones learn its posterior, as in CRDPLL."""
    alone = lift(method)

    def loss(step: Step) -> tuple[jax.Array, None]:
        others, posterior = logits_by_view(step)[1:], step.state.examples.posterior
        agreement = sum(losses.weighted_cross_entropy(each, posterior) for each in others)
        return alone.loss(step)[0] + agreement, None

    return dataclasses.replace(alone, loss=loss, views=("weak", *["strong"] * count))


def noise_aware(
    *,
    memory: float = 0.5,
    sharpening: float = 1.0,
    beta: float = 2.0,
    views: int = 1,
    edition: int = 2,
) -> Method | Objective:
    """Cross-entropy on a posterior that may leave the set, renewed once per epoch.

    Args:
      memory: the share of the old predictions in their running mean, at the end of the run.
      sharpening: that mean is raised to a power, which grows from 1 by this much over the epochs,
        so that the network does not hedge toward the noise.
      beta: the weight of the term against the non-candidates. It fades out on doubtful sets, where
        it would in the end teach the network the wrong ones.
      views: with more than one, the first is weak and the rest are strong.
      edition: 1 is the method with which folders of that edition of the defaults began.
    """
    check_range("views", views, 1, 8)
    check_range("edition", edition, 1, 2)
    check_range("memory", memory, 0, 1, "[)")
    check_range("sharpening", sharpening, 0, jnp.inf, "[)")
    check_range("beta", beta, 0, jnp.inf, "[)")

    def init(candidates: jax.Array) -> MethodState:
        zeros, k = jnp.zeros(candidates.shape), candidates.shape[-1]
        against, seen = (zeros, None) if edition == 1 else (zeros + beta * ~candidates, zeros)
        beliefs = _Beliefs(zeros, even_weights(candidates), against, seen)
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
        done, seen = (epoch.number - 1) / max(epoch.total - 1, 1), state.examples.seen
        # The step's view came before the network learnt from the row again, so it echoes less.
        of_step = seen.any(-1, keepdims=True) * (1 + done * _trust(state.shared.rates)) / 2
        logits = of_step * seen + (1 - of_step) * logits
        log_mean = _running_mean(state.examples.log_mean, memory * done, logits)
        balanced = _balanced(log_mean, candidates)
        first = min(max(_FIRST_ANCHORS, _FEWEST_ANCHORS / len(candidates)), _LAST_ANCHORS)
        share = first + (_LAST_ANCHORS - first) * done
        rates = noise.anchor_rates(balanced, candidates, share=share)
        sharpened = (1 + sharpening * jnp.sqrt(done)) * balanced
        posterior, shared = _believed(epoch, sharpened, candidates, rates, state.shared)
        against = beta * jnp.maximum(_trust(rates), 1 - done) * (1 - posterior) * ~candidates
        return MethodState(_Beliefs(log_mean, posterior, against, seen), shared)

    def of_edition_1(
        epoch: Epoch, logits: jax.Array, candidates: jax.Array, state: MethodState
    ) -> MethodState:
        done = (epoch.number - 1) / max(epoch.total - 1, 1)
        log_mean = _running_mean(state.examples.log_mean, jnp.where(done, memory, 0), logits)
        balanced = _balanced(log_mean, candidates)
        rates = noise.anchor_rates(balanced, candidates)
        power = 1 + sharpening * jnp.sqrt(done) * jnp.clip(rates[0] / 0.1, 0.3, 1)
        posterior, shared = _believed(epoch, power * balanced, candidates, rates, state.shared)
        against = beta * _trust(rates) * masked_softmax(log_mean, ~candidates)
        return MethodState(_Beliefs(log_mean, posterior, against, None), shared)

    method = Method(
        init=init,
        loss=loss,
        after_step=None if edition == 1 else after_step,
        after_epoch=of_edition_1 if edition == 1 else after_epoch,
        needs_logits=True,
        shifted_logits=True,
        posterior=lambda state: state.examples.posterior,
    )
    return method if views == 1 else _with_strong_views(method, views - 1)
