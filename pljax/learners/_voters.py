"""The noise models of votes: a confusion matrix for each person, and a weight for each rule."""

import dataclasses
import functools
from typing import Any

import numpy as np
import scipy.sparse

from pljax.learners._base import Judge, softmax
from pljax.tables import Votes

_POOL_VOTES, _OWN_VOTES = 5.0, 3.0  # the priors on a voter's accuracy, and on each matrix row
_LARGEST_MATRICES = 2 * 10**7  # entries; beyond it a voter has one accuracy and no matrix
_ROUNDS = 10
_HEAVIEST_RULE = 3.0  # nats


def ballots(votes: Votes, shape: tuple[int, int], voters: int) -> Any:
    """Sparse ``[rows, voters × k]``: who named what."""
    places = votes.row, votes.voter * shape[1] + votes.label
    return scipy.sparse.csr_array((votes.weight, places), (shape[0], voters * shape[1]))


@dataclasses.dataclass(frozen=True, eq=False)
class Voters:
    """Attributes:
    ballots: see `ballots`.
    weights: ``[voters × k, k]``, the log-likelihood that each vote gives each class; or
      ``[voters × k]``, what it gives the class that it names.
    fixed: `estimate` changes nothing.
    """

    ballots: Any
    classes: int
    weights: np.ndarray
    fixed: bool = False

    @classmethod
    def people(cls, ballots: Any, classes: int) -> "Voters":
        """From the votes alone, by expectation-maximisation that starts at the majority."""
        model = cls(ballots, classes, np.full(ballots.shape[1], 2.0))
        voted, prior = ballots.sum(1) > 0, np.zeros(classes)
        for _ in range(_ROUNDS):
            posterior = softmax(model.log_likelihood + prior)
            model, prior = model.refit(posterior), np.log(posterior[voted].mean(0) + 1e-3)
        return model

    @classmethod
    def rules(cls, ballots: Any, classes: int) -> "Voters":
        """A vote weighs ``-log P(the rule says this)``: one that seldom abstains tells little.

        Rules are not estimated from their agreement. They overlap too little, share their
        mistakes, and a learner on the same text copies them.
        """
        coverage = (ballots.sum(0) + 1) / ((ballots.sum(1) > 0).sum() + 2)
        return cls(ballots, classes, np.minimum(-np.log(coverage), _HEAVIEST_RULE), fixed=True)

    @staticmethod
    def of_new(ballots: Any, classes: int, weights: np.ndarray) -> np.ndarray:
        if weights.ndim == 2:
            return ballots @ weights
        index = np.arange(len(weights))
        return (ballots @ scipy.sparse.csr_array((weights, (index, index % classes)))).toarray()

    @functools.cached_property
    def log_likelihood(self) -> np.ndarray:
        return self.of_new(self.ballots, self.classes, self.weights)

    def parameters(self) -> dict[str, np.ndarray]:
        """With one more voter, the mean of all, for those that are new."""
        by_voter = self.weights.reshape(-1, self.classes, *self.weights.shape[1:])
        return {"weights": np.concatenate([self.weights, by_voter.mean(0)])}

    def estimate(self, judge: Judge) -> tuple["Voters", bool]:
        model = self
        for _ in range(0 if self.fixed else _ROUNDS // 2):
            (logits, rows), joint = judge(model.log_likelihood), model.log_likelihood.copy()
            joint[rows] += logits
            model = model.refit(softmax(joint))
        return model, False

    def tallies(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``[voters, k]`` twice: how often each named each class, and how often rightly."""
        cast, k = self.ballots.tocoo(), posterior.shape[1]
        hits = cast.data * posterior[cast.row, cast.col % k]
        named, right = (np.bincount(cast.col, each, cast.shape[1]) for each in (cast.data, hits))
        return named.reshape(-1, k), right.reshape(-1, k)

    def refit(self, posterior: np.ndarray) -> "Voters":
        k = posterior.shape[1]
        named, right = (each.sum(1) for each in self.tallies(posterior))
        usual = (right.sum() + 1) / (named.sum() + 2)
        accuracy = (right + _POOL_VOTES * usual) / (named + _POOL_VOTES)
        if len(named) * k * k > _LARGEST_MATRICES:
            odds = np.repeat(np.log(accuracy * (k - 1) / (1 - accuracy)), k)
            return Voters(self.ballots, k, odds)
        counts = (self.ballots.T @ posterior).reshape(-1, k, k)  # by voter, vote and truth
        slips = (counts.sum(0) + 1) * (1 - np.eye(k))
        accuracy = accuracy[:, None, None]
        counts += _OWN_VOTES * (accuracy * np.eye(k) + (1 - accuracy) * slips / slips.sum(0))
        return Voters(self.ballots, k, np.log(counts / counts.sum(1, keepdims=True)).reshape(-1, k))
