"""The weighted sum of several scores under which the annotations are most probable."""

from typing import NamedTuple

import numpy as np
import scipy

from pljax.pooling._softmax import log_evidence, softmax

_MOST_VALUES = 200_000  # rows × classes; more would not move so few weights
_BIAS_PRECISION = 4.0


class Pool(NamedTuple):
    """Turns scores ``[variants, rows, k]`` into logits. No weight is negative."""

    weights: np.ndarray
    bias: np.ndarray

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, scores, 1) + self.bias


def fit_pool(
    scores: np.ndarray,
    log_likelihood: np.ndarray,
    sample_weight: np.ndarray,
    start: Pool | None = None,
) -> Pool:
    """The scores must be out-of-fold. With no variants, the pool is the classes' prior."""
    variants, _, classes = scores.shape
    sample = slice(None, None, log_likelihood.size // _MOST_VALUES + 1)
    scores = np.ascontiguousarray(scores[:, sample], float)
    log_likelihood = log_likelihood[sample]
    sample_weight = sample_weight[sample]

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        pool = Pool(*np.split(parameters, [variants]))
        logits = pool.logits(scores)
        loss = -sample_weight @ log_evidence(logits, log_likelihood)
        error = sample_weight[:, None] * (softmax(logits) - softmax(logits + log_likelihood))

        # Weak priors keep a small or separable sample from certainty.
        total = pool.weights.sum()
        penalty = (total**2 + _BIAS_PRECISION * pool.bias @ pool.bias) / 2
        weights_gradient = np.tensordot(scores, error, 2) + total
        bias_gradient = error.sum(0) + _BIAS_PRECISION * pool.bias
        return loss + penalty, np.concatenate([weights_gradient, bias_gradient])

    if start is None:
        start = Pool(np.full(variants, 0.5 / max(variants, 1)), np.zeros(classes))
    optimum = scipy.optimize.minimize(
        loss_and_gradient,
        np.concatenate(start),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * variants + [(None, None)] * classes,
        options={"ftol": 1e-6},
    )
    return Pool(*np.split(optimum.x, [variants]))
