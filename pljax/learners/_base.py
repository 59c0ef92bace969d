"""The interface of a learner."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from pljax.features import Inputs

IMPOSSIBLE = -1e4  # a log-likelihood of 0, but finite


class Model(Protocol):
    """A NamedTuple of arrays, and of such tuples, so that it can be stored without a pickle."""

    def logits(self, inputs: Inputs) -> np.ndarray:
        """``[variants, rows, k]``. Variants share costly parts, and are pooled like learners."""


class Lesson(NamedTuple):
    """What a learner is fitted to. Any annotation comes as a log-likelihood ``[rows, k]``."""

    inputs: Inputs
    log_likelihood: np.ndarray
    weights: np.ndarray  # of the rows; their mean is 1
    seed: int

    def take(self, rows: np.ndarray) -> "Lesson":
        return Lesson(
            self.inputs.take(rows), self.log_likelihood[rows], self.weights[rows], self.seed
        )


class Learner(NamedTuple):
    """Attributes:
    model: the type that `fit` returns.
    variants: how many sets of logits that gives.
    suits: whether it takes part by default, from the inputs and the number of classes.
    most_rows: it gets a sample of a larger table.
    """

    fit: Callable[[Lesson], Any]
    model: type
    variants: int
    suits: Callable[[Inputs, int], bool]
    most_rows: int


class Judge(Protocol):
    def __call__(self, log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pool's held-out logits that suit this log-likelihood best, and their rows."""


class NoiseModel(Protocol):
    """How annotations arise from the truth. A posterior is ``softmax(logits + log_likelihood)``."""

    @property
    def log_likelihood(self) -> np.ndarray: ...

    def estimate(self, judge: Judge) -> tuple["NoiseModel", bool]:
        """Itself estimated anew, and whether the learners should learn again from that."""

    def parameters(self) -> dict[str, np.ndarray]:
        """What its ``of_new`` needs for the annotations of other rows."""


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the classes; several times quicker than SciPy's on narrow arrays."""
    terms = np.exp((logits - np.maximum.reduce(np.asfortranarray(logits), 1)[:, None]).clip(-80))
    return terms / (terms @ np.ones(logits.shape[1], terms.dtype))[:, None]


def log_sum_exp(logits: np.ndarray) -> np.ndarray:
    top = np.maximum.reduce(np.asfortranarray(logits), 1)
    return top + np.log(
        np.exp((logits - top[:, None]).clip(-80)) @ np.ones(logits.shape[1], logits.dtype)
    )


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - log_sum_exp(logits)[:, None]


def evidence(logits: np.ndarray, log_likelihood: np.ndarray) -> np.ndarray:
    """The log-probability of each row's annotations."""
    return log_sum_exp(logits + log_likelihood) - log_sum_exp(logits)
