"""What real sets of votes have shown about how far votes can be trusted.

No model of the votes knows its own accuracy, because an error that all voters share looks like the
truth. So a regression across sets with gold labels says what accuracy to expect, and the votes get
the weight that expects just that. ``experiments/benchmarks/fit_tempering.py`` fits its numbers.

Shares are compared as angles, ``arcsin √p``, on which they vary alike at 50% and at 99%.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from pljax.annotators._ballots import ballots_of, tally
from pljax.audit import Interval
from pljax.pooling import softmax
from pljax.tables import Annotations

TEMPERING_FILE = Path(__file__).with_name("tempering.json")
_HIGHEST_ACCURACY = 0.99
_LIGHTEST = 0.1
_HEAVIEST = 15.0  # nats, between a class with every vote and one with none
_LONE_VOTE = 0.9  # its backing; nobody could have disagreed, so it is not unanimous
_MOST_ROWS = 20_000  # that the weight is found on


def angle(share: ArrayLike) -> np.ndarray:
    return np.arcsin(np.sqrt(np.clip(share, 0, 1)))


def _share(angle: float) -> float:
    return float(np.sin(np.clip(angle, 0, np.pi / 2)) ** 2)


class Margins(NamedTuple):
    """How far an accuracy may lie below and above the expected one, as angles."""

    below: float
    above: float

    @classmethod
    def widest(cls, margins: Iterable["Margins"]) -> "Margins":
        below, above = zip(*margins, strict=True)
        return cls(max(below), max(above))

    def around(self, expected: float, rows: int) -> Interval:
        luck = 1 / np.sqrt(rows)  # two deviations of the angle, from sampling alone
        low = angle(expected) - np.hypot(self.below, luck)
        high = angle(expected) + np.hypot(self.above, luck)
        return Interval(_share(low), _share(high))


def panel_statistics(annotations: Annotations, labels: np.ndarray) -> dict[str, float]:
    """What is known without the truth about some votes, and the `labels` that they give."""
    voted = np.flatnonzero(annotations.candidates.any(1))
    ballots = ballots_of(annotations, annotations.voters)[voted]
    counts = tally(ballots, len(annotations.classes))
    votes = counts.sum(1)
    backing = counts[np.arange(len(voted)), labels[voted]] / votes
    backing[np.isclose(votes, 1)] *= _LONE_VOTE
    return {
        "intercept": 1.0,
        "backing": float(angle(backing.mean())),
        "log_votes": float(np.log(votes).mean()),
        # A crowd brings new eyes to each row. A fixed panel repeats its mistakes.
        "turnout": float(votes.mean() / len(annotations.voters)) if annotations.voters else 0.0,
    }


class Tempering(NamedTuple):
    """The regression of accuracy on the `panel_statistics`, and how wrong it has been.

    Attributes:
      vote_margins: for votes and rules.
      set_margins: for candidate sets, which are not tempered.
    """

    coefficients: dict[str, float]
    vote_margins: Margins
    set_margins: Margins

    @classmethod
    def shipped(cls) -> "Tempering":
        stored = json.loads(TEMPERING_FILE.read_text("utf-8"))
        margins = stored["margins"]
        return cls(stored["coefficients"], Margins(*margins["votes"]), Margins(*margins["sets"]))

    def expected_accuracy(self, statistics: dict[str, float]) -> float:
        predicted = sum(self.coefficients[name] * value for name, value in statistics.items())
        return min(_share(predicted), _HIGHEST_ACCURACY)

    def weight(self, annotations: Annotations, scores: np.ndarray) -> float:
        """The factor on the votes' `scores` at which their mean confidence is as expected."""
        expected = self.expected_accuracy(panel_statistics(annotations, scores.argmax(1)))
        scores = scores[annotations.candidates.any(1)]
        scores = scores[:: len(scores) // _MOST_ROWS + 1]

        def overconfidence(weight: float) -> float:
            return softmax(weight * scores).max(1).mean() - expected

        if overconfidence(_LIGHTEST) > 0:
            return _LIGHTEST
        if overconfidence(_HEAVIEST) < 0:
            return _HEAVIEST
        return scipy.optimize.brentq(overconfidence, _LIGHTEST, _HEAVIEST)
