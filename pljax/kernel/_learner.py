"""Alternating between ridge regression and the weights of the candidates."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pljax import losses, metrics, noise
from pljax.kernel._ridge import Exact, LowRank, bandwidths, kernel_blocks, padded

EXACT_ROWS = 6000
_TEMPERATURE = 0.1
# The sets are trusted at first. Each later stage starts by estimating the noise.
_ROUNDS = (30, 10, 10)
# Predictions keep this much of the correction for frequent classes.
_BALANCE = 0.25


class KernelModel(NamedTuple):
    centres: np.ndarray
    coefficients: np.ndarray
    bandwidths: np.ndarray
    bias: np.ndarray

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        blocks = kernel_blocks(inputs, self.centres, self.bandwidths)
        return np.concatenate([block @ self.coefficients for block in blocks]) + self.bias


class Fit(NamedTuple):
    """`logits` leave each row out. They, the model's and `posterior` are calibrated."""

    model: KernelModel
    logits: np.ndarray
    posterior: np.ndarray
    history: dict[str, list[float]]


def _log_shares(weights: jax.Array, floor: float) -> jax.Array:
    return jnp.log(weights.sum(0) / weights.sum() + floor)


@jax.jit
def _renew(
    weights: jax.Array, logits: jax.Array, candidates: jax.Array, rates: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    # Dividing by the class shares stops frequent classes from swallowing the rare ones.
    target = noise.posterior(logits - _log_shares(weights, 1e-3), candidates, rates)
    return (
        jnp.where(candidates.any(1, keepdims=True), (weights + target) / 2, 0),
        metrics.covering_rate(logits, candidates),
        metrics.approximated_accuracy(logits, candidates),
    )


@jax.jit
def _conclude(
    weights: jax.Array, logits: jax.Array, candidates: jax.Array
) -> tuple[jax.Array, ...]:
    bias = -_BALANCE * _log_shares(weights, 1e-2)
    factor, rates = noise.calibrate(logits + bias, candidates)
    posterior = noise.posterior(factor * (logits + bias), candidates, rates)
    within = losses.candidate_posterior(factor * logits - _log_shares(weights, 1e-3), candidates)
    held = 1 - noise.miss_probability(posterior, candidates)[:, None]
    return factor, bias, jnp.where(candidates, held * within, posterior)


def fit(inputs: np.ndarray, candidates: np.ndarray, *, seed: int = 0) -> Fit:
    """Learns from scaled float32 `inputs` and a bool mask without empty rows."""
    rows, widths = len(inputs), bandwidths(inputs)
    ridge: Exact | LowRank
    if rows <= EXACT_ROWS:
        ridge = Exact(inputs, widths)
    else:
        count = min(int(np.clip(6e7 // rows, 1024, 2048)), rows)
        ridge = LowRank(inputs, np.random.default_rng(seed).choice(inputs, count, False), widths)
    mask = padded(candidates)
    weights = (mask / mask.sum(1, keepdims=True).clip(1)).astype(np.float32)
    logits = ridge.left_out(weights) / _TEMPERATURE
    rates = np.zeros(mask.shape[1] + 1, np.float32)
    history: dict[str, list[float]] = {"covering": [], "approximated": []}
    for stage, rounds in enumerate(_ROUNDS):
        if stage:
            rates = np.asarray(noise.calibrate(logits, mask)[1])
        for _ in range(rounds):
            weights, covering, approximated = map(np.asarray, _renew(weights, logits, mask, rates))
            logits = ridge.left_out(weights) / _TEMPERATURE
            history["covering"].append(float(covering))
            history["approximated"].append(float(approximated))
    factor, bias, posterior = map(np.asarray, _conclude(weights, logits, mask))
    coefficients = ridge.coefficients(weights).astype(np.float64) * factor / _TEMPERATURE
    model = KernelModel(ridge.centres, coefficients, widths, factor * bias)
    return Fit(model, factor * (logits + bias)[:rows], posterior[:rows], history)
