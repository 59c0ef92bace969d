"""Labelling rules: their majority, unless features or checks know better.

Rules are not judged by their agreement. They overlap too little and share their mistakes, and a
confusion matrix fails on a rule that only ever names one class.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from pljax.annotators._ballots import ballots_of, tally, vote_shares
from pljax.annotators._panel import account_of_panel
from pljax.annotators._source import Account, Belief, Opinions, Trust
from pljax.annotators._tempering import Tempering
from pljax.pooling import softmax
from pljax.tables import Annotations, Checks

_HEAVIEST_VOTE = 3.0  # nats
_TIE_BREAK = 0.1  # of a vote, for each halving
_MOST_HALVINGS = 5  # so that a tie-break never outweighs a vote

# The weights of the vote shares and of the posterior.
_MIX_ALONE = np.array([1.0, 0.0])
_MIX_WITH_FEATURES = np.array([0.25, 0.75])


class Rules(NamedTuple):
    """The model of rules.

    Attributes:
      names: of the rules. One more follows them in `weights`, for those that are new.
      weights: ``[rules × k]``, the log-likelihood that a vote gives the class that it names. It
        grows with ``-log P(the rule says this)``, so a rule that seldom abstains tells little.
      rarity: for each class, how many whole times the commonest class's rows halve to reach its
        own. It breaks ties, and only between classes of clearly different frequency.
    """

    names: list[str]
    weights: np.ndarray
    rarity: np.ndarray

    @classmethod
    def start(cls, annotations: Annotations, miss_rate: float | None) -> Self:
        classes = len(annotations.classes)
        ballots = ballots_of(annotations, annotations.voters)
        coverage = (ballots.sum(0) + 1) / (annotations.candidates.any(1).sum() + 2)
        log_odds = np.minimum(-np.log(coverage), _HEAVIEST_VOTE).reshape(-1, classes)
        # The odds are against all other classes together. Were they against each, a busy rule's
        # class would be so weakly taught that a learner could drop it.
        weights = log_odds + np.log(classes - 1)
        weights[-1] = weights[:-1].mean(0)

        counts = tally(ballots, classes)
        leaders = counts == counts.max(1, keepdims=True)
        wins = leaders[leaders.sum(1) == 1].sum(0) + 1
        rarity = np.floor(np.log2(wins.max() / wins)).clip(max=_MOST_HALVINGS)
        return cls(annotations.voters, weights.ravel(), rarity)

    def log_likelihood(self, annotations: Annotations) -> np.ndarray:
        ballots = ballots_of(annotations, self.names)
        return tally(ballots, len(annotations.classes), self.weights)

    def update(self, annotations: Annotations, belief: Belief, checks: Checks) -> Self:
        """A learner on the same text copies the rules, so its belief cannot judge them."""
        return self

    def opinions(self, annotations: Annotations, logits: np.ndarray) -> Opinions:
        classes = len(annotations.classes)
        ballots = ballots_of(annotations, self.names)
        counts = tally(ballots, classes)
        majority = vote_shares((counts - _TIE_BREAK * self.rarity).clip(0))
        posterior = softmax(tally(ballots, classes, self.weights) + logits)
        voted = annotations.candidates.any(1, keepdims=True)
        return Opinions(np.stack([majority, posterior]) * voted, ballots)

    def trust(
        self, annotations: Annotations, prior: np.ndarray, informative: bool, tempering: Tempering
    ) -> Trust:
        mix = _MIX_WITH_FEATURES if informative else _MIX_ALONE
        return Trust.in_votes(annotations, self.opinions(annotations, prior), mix, tempering)

    def account(
        self, annotations: Annotations, probabilities: np.ndarray, checks: Checks
    ) -> Account:
        # A rule names one class, so its votes always look like chance.
        return account_of_panel(annotations, probabilities, checks, may_guess=False)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"rules": np.array(self.names, str), "weights": self.weights, "rarity": self.rarity}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["rules"].tolist(), arrays["weights"], arrays["rarity"])
