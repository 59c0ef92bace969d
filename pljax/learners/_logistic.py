"""Logistic regression on the annotations' likelihood."""

from typing import Any, NamedTuple

import numpy as np

from pljax.features import Inputs, Scaler
from pljax.learners._base import Lesson, evidence, softmax

_PENALTY = 0.2  # on rows of unit length, against the summed loss
_STEPS = 60


class LogisticModel(NamedTuple):
    scaler: Scaler
    weights: np.ndarray  # of the dense columns, the sparse ones, and a last row for the bias

    def logits(self, inputs: Inputs) -> np.ndarray:
        return _logits(self.scaler(inputs), inputs.sparse, self.weights)[None]


def _logits(dense: np.ndarray, sparse: Any, weights: np.ndarray) -> np.ndarray:
    logits = dense @ weights[: dense.shape[1]] + weights[-1]
    return logits if sparse is None else logits + sparse @ weights[dense.shape[1] : -1]


def fit(lesson: Lesson) -> LogisticModel:
    from scipy.optimize import minimize

    scaler, sparse = Scaler.of(lesson.inputs), lesson.inputs.sparse
    dense, log_likelihood = scaler(lesson.inputs), lesson.log_likelihood.astype(np.float32)
    length = np.sqrt(np.square(dense).sum(1).mean()) or 1
    dense /= length
    shape = dense.shape[1] + (0 if sparse is None else sparse.shape[1]) + 1, log_likelihood.shape[1]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logits = _logits(dense, sparse, flat.reshape(shape).astype(np.float32))
        error = lesson.weights[:, None] * (softmax(logits) - softmax(logits + log_likelihood))
        parts = [block.T @ error for block in (dense, sparse) if block is not None]
        value = _PENALTY / 2 * flat @ flat - lesson.weights @ evidence(
            logits, log_likelihood
        ).astype(float)
        return value, np.vstack([*parts, error.sum(0)]).ravel() + _PENALTY * flat

    options = {"maxiter": _STEPS, "maxcor": 5, "ftol": 1e-4}
    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options)
    weights = found.x.reshape(shape).astype(np.float32)
    weights[: dense.shape[1]] /= length
    return LogisticModel(scaler, weights)
