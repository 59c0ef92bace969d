"""Pooling: the weights under which held-out annotations are most probable. They calibrate too."""

from typing import NamedTuple

import numpy as np

from pljax.learners._base import evidence, softmax

_MOST_VALUES = 200_000  # rows × classes; more would not move so few weights
_BIAS_PRECISION = 4.0


class Pool(NamedTuple):
    weights: np.ndarray  # one for each variant of each learner, never negative
    bias: np.ndarray

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, scores, 1) + self.bias


def fit_pool(
    scores: np.ndarray, log_likelihood: np.ndarray, weights: np.ndarray, start: Pool | None = None
) -> Pool:
    """`scores` are ``[variants, rows, k]``. With no variants, it is the classes' prior."""
    from scipy.optimize import minimize

    (count, _, k), every = scores.shape, log_likelihood.size // _MOST_VALUES + 1
    scores, log_likelihood = (
        np.ascontiguousarray(scores[:, ::every], float),
        log_likelihood[::every],
    )
    weights = weights[::every]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        pool = Pool(flat[:count], flat[count:])
        logits, surplus = pool.logits(scores), pool.weights.sum()
        error = weights[:, None] * (softmax(logits) - softmax(logits + log_likelihood))
        # Weak priors keep a small or separable sample from certainty.
        prior = _BIAS_PRECISION / 2 * pool.bias @ pool.bias + surplus**2 / 2
        slope = np.tensordot(scores, error, 2) + surplus, error.sum(0) + _BIAS_PRECISION * pool.bias
        return prior - weights @ evidence(logits, log_likelihood), np.concatenate(slope)

    first = np.concatenate(start or (np.full(count, 0.5 / max(count, 1)), np.zeros(k)))
    bounds = [(0, None)] * count + [(None, None)] * k
    flat = minimize(
        loss, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}
    ).x
    return Pool(flat[:count], flat[count:])
