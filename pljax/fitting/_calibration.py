"""The one calibration: from the sources' opinions and the learners' logits to probabilities.

It starts from how far such sources have deserved trust, and checked rows correct that. Folds of the
checks score each other, so a check both teaches and measures.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from pljax.annotators import Opinions, Source, Trust
from pljax.fitting._weighing import Weights, corrected
from pljax.pooling import log_softmax, softmax
from pljax.tables import Annotations, Checks, all_candidates, labelled_rows

_CHECK_FOLDS = 10
_FEW_CHECKS = 50
_MOST_ROWS = 5000  # that weights are fitted to; more would not move them
_WORSE_THAN_GUESSING = 0.5  # of the accuracy of a guess


class Evidence(NamedTuple):
    """All that is known about some rows, apart from checks.

    Attributes:
      opinions: those of every source, and last the features' own.
      annotated: bool ``[rows]``: some source has spoken.
    """

    opinions: Opinions
    annotated: np.ndarray

    @classmethod
    def of(
        cls,
        sources: Mapping[str, Source],
        annotations: Mapping[str, Annotations],
        logits: np.ndarray,
    ) -> "Evidence":
        parts = [source.opinions(annotations[kind], logits) for kind, source in sources.items()]
        parts.append(Opinions.of(log_softmax(logits)))
        scores = np.concatenate([part.scores for part in parts])
        ballots = scipy.sparse.hstack([part.ballots for part in parts], format="csr")
        annotated = labelled_rows(all_candidates(list(annotations.values())))
        return cls(Opinions(scores, ballots), annotated)

    @property
    def features(self) -> Opinions:
        return Opinions.of(self.opinions.scores[-1])


class Calibration(NamedTuple):
    """The weights for rows with annotations, and for rows that have only their features."""

    annotated: Weights
    features_only: Weights

    def probabilities(self, evidence: Evidence) -> np.ndarray:
        scores = self.annotated.scores(evidence.opinions)
        bare = ~evidence.annotated
        scores[bare] = self.features_only.scores(evidence.features)[bare]
        return softmax(scores)

    def log_probabilities_from_features(self, logits: np.ndarray) -> np.ndarray:
        return log_softmax(self.features_only.scores(Opinions.of(log_softmax(logits))))


class Calibrated(NamedTuple):
    """A calibration, and each row's probabilities as if that row had not been checked."""

    calibration: Calibration
    probabilities: np.ndarray


def without_corrections(checks: Checks, scores: np.ndarray) -> Checks:
    """Drops the rows that the user has chosen, if they were chosen for being wrong.

    Such rows would say that nothing can be trusted. They show in being right far less often than a
    guess would be.
    """
    chosen = np.flatnonzero(checks.chosen)
    if not len(chosen):
        return checks
    best = np.isclose(scores[chosen], scores[chosen].max(1, keepdims=True))
    accuracy = np.mean(best[np.arange(len(chosen)), checks.labels[chosen]] / best.sum(1))
    if accuracy < _WORSE_THAN_GUESSING / scores.shape[1]:
        return checks.only(~checks.chosen)
    return checks


def _sample(eligible: np.ndarray, seed: int) -> np.ndarray:
    """The eligible rows in a random order, up to as many as are worth fitting to."""
    return np.random.default_rng(seed).permutation(np.flatnonzero(eligible))[:_MOST_ROWS]


def _leeway(trust: Sequence[Trust], checks: int) -> float:
    """A few checks would change labels by chance, so they move little but the probabilities."""
    return max(each.leeway for each in trust) * checks / math.hypot(checks, _FEW_CHECKS)


def _taught(
    prior: Weights, opinions: Opinions, checks: Checks, rows: np.ndarray, leeway: float
) -> Weights:
    """As the checks in these rows correct them."""
    truth = checks.labels[rows, None] == np.arange(len(prior.bias))
    return corrected(prior, opinions.take(rows), truth.astype(float), leeway)


def calibrate(
    evidence: Evidence,
    trust: Sequence[Trust],
    checks: Checks,
    held_out_weight: np.ndarray,
    seed: int,
) -> Calibrated:
    """Starts from each source's `trust`, and corrects that by the checks.

    Args:
      evidence: about all rows.
      trust: for each source, in the order of their opinions.
      checks: no learner may have been taught one before it scored that row.
      held_out_weight: each row's sample weight, or 0 if it is not held out.
      seed: for the folds of the checks.
    """
    opinions = evidence.opinions
    classes = opinions.scores.shape[2]
    # The sources' opinions have used the features already, so those start with no further weight.
    weights = np.concatenate([*(each.weights for each in trust), [0.0]])
    prior = Weights.plain(weights, classes, opinions.ballots.shape[1])
    checks = without_corrections(checks, prior.scores(opinions))
    teachers = _sample(checks.checked & evidence.annotated, seed)
    leeway = _leeway(trust, len(teachers))
    annotated = _taught(prior, opinions, checks, teachers, leeway)

    # The learners were taught by the sources untempered, and are as overconfident. So their logits
    # are scaled to predict the calibrated labels, before the checks correct them too.
    held_out = held_out_weight > 0
    rows = _sample(held_out & evidence.annotated, seed)
    targets = held_out_weight[rows, None] * softmax(annotated.scores(opinions.take(rows)))
    as_they_are = Weights.plain(np.ones(1), classes)
    scaled = corrected(as_they_are, evidence.features.take(rows), targets, leeway=0)
    rows = _sample(checks.checked & held_out, seed)
    features_only = _taught(scaled, evidence.features, checks, rows, _leeway(trust, len(rows)))

    calibration = Calibration(annotated, features_only)
    probabilities = calibration.probabilities(evidence)
    for fold in range(min(_CHECK_FOLDS, len(teachers))):
        scored = teachers[fold::_CHECK_FOLDS]
        without_fold = _taught(prior, opinions, checks, np.setdiff1d(teachers, scored), leeway)
        probabilities[scored] = softmax(without_fold.scores(opinions.take(scored)))
    return Calibrated(calibration, probabilities)
