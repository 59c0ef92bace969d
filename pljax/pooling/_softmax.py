"""The softmax over ``[rows, k]``. On narrow arrays it is several times quicker than SciPy's."""

import numpy as np

IMPOSSIBLE = -1e4  # the log of a likelihood of 0, but finite
_SMALLEST_EXPONENT = -80  # below it, float32 turns subnormal and slow


def is_ruled_out(logs: np.ndarray) -> np.ndarray:
    """Where `IMPOSSIBLE` is among the terms of a sum, even after that has been scaled down."""
    return logs < IMPOSSIBLE / 20


def _shifted_exp(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's maximum, and the exponentials of the logits less that."""
    top = np.asfortranarray(logits).max(axis=1, keepdims=True)
    return top, np.exp((logits - top).clip(_SMALLEST_EXPONENT))


def _row_sums(terms: np.ndarray) -> np.ndarray:
    return terms @ np.ones((terms.shape[1], 1), terms.dtype)


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    top, terms = _shifted_exp(logits)
    return top + np.log(_row_sums(terms))


def softmax(logits: np.ndarray) -> np.ndarray:
    _, terms = _shifted_exp(logits)
    return terms / _row_sums(terms)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - _log_sum_exp(logits)


def log_evidence(logits: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    """The log-probability of each row's annotations, if its class follows the logits."""
    return (_log_sum_exp(logits + log_likelihood) - _log_sum_exp(logits))[:, 0]
