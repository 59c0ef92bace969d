"""The one calibration: from the sources' opinions and the learners' logits to probabilities.

It starts from how far such sources have deserved trust, and checked rows correct that. Folds of the
checks score each other, so a check both teaches and measures.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import scipy.sparse

from pljax.annotators import Opinions, Source, Trust
from pljax.fitting._weighing import Weights, corrected
from pljax.pooling import log_softmax, softmax
from pljax.tables import Annotations, Checks, all_candidates, labelled_rows

_CHECK_FOLDS = 10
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

    def take(self, rows: np.ndarray) -> "Evidence":
        return Evidence(self.opinions.take(rows), self.annotated[rows])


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


def calibrate(
    evidence: Evidence, trust: Iterable[Trust], checks: Checks, held_out: np.ndarray, seed: int
) -> Calibrated:
    """No learner may have been taught a check before it scored that row."""
    _, rows, classes = evidence.opinions.scores.shape
    # The sources' opinions have used the features already, so those start with no further weight.
    weights = np.concatenate([*(each.weights for each in trust), [0.0]])
    prior = Weights.plain(weights, classes, evidence.opinions.ballots.shape[1])
    checks = without_corrections(checks, prior.scores(evidence.opinions))
    shuffled = np.random.default_rng(seed).permutation(rows)

    def some(mask: np.ndarray) -> np.ndarray:
        return shuffled[mask[shuffled]][:_MOST_ROWS]

    def truth(of_rows: np.ndarray) -> np.ndarray:
        return (checks.labels[of_rows, None] == np.arange(classes)).astype(float)

    def taught_by(teachers: np.ndarray) -> Weights:
        return corrected(prior, evidence.opinions.take(teachers), truth(teachers))

    teachers = some(checks.checked & evidence.annotated)
    annotated = taught_by(teachers)

    # The learners were fitted to the sources untempered, so their logits are as overconfident.
    features_only = Weights.plain(np.ones(1), classes)
    sample = some(held_out & evidence.annotated)
    resolved = softmax(annotated.scores(evidence.opinions.take(sample)))
    features_only = corrected(
        features_only, evidence.features.take(sample), resolved, only_scale=True
    )
    sample = some(checks.checked & (held_out | ~evidence.annotated))
    features_only = corrected(features_only, evidence.features.take(sample), truth(sample))

    calibration = Calibration(annotated, features_only)
    probabilities = calibration.probabilities(evidence)
    for fold in range(min(_CHECK_FOLDS, len(teachers))):
        scored = teachers[fold::_CHECK_FOLDS]
        without_fold = taught_by(np.setdiff1d(teachers, scored))
        probabilities[scored] = softmax(without_fold.scores(evidence.opinions.take(scored)))
    return Calibrated(calibration, probabilities)
