"""The loop of a fit: the sources teach the learners, and the learners judge the sources."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pljax._progress import Progress
from pljax.annotators import Belief, Source
from pljax.features import Inputs
from pljax.learners import (
    Ensemble,
    Folds,
    Learner,
    TrainingSet,
    cross_validate,
    features_p_value,
    final_ensemble,
    learner_shares,
)
from pljax.pooling import IMPOSSIBLE, softmax
from pljax.tables import Annotations, Checks


class Rows(NamedTuple):
    """All that is known about the rows.

    Attributes:
      annotations: by their kind.
      checks: those that the sources may take as a fair picture of the table.
      known_labels: ``[rows]``, the checked labels that teach the learners, or -1.
      sample_weight: 0 for a row that does not teach.
    """

    inputs: Inputs
    annotations: dict[str, Annotations]
    checks: Checks
    known_labels: np.ndarray
    sample_weight: np.ndarray
    folds: Folds
    seed: int


class Learning(NamedTuple):
    """What the loop ends with.

    Attributes:
      logits: ``[rows, k]``. No learner has seen a held-out row before it scored it.
      log_likelihood: ``[rows, k]``, of all sources and checks together.
      p_value: against the hypothesis that the features tell nothing.
      shares: each learner's part of the pool's weight.
    """

    sources: dict[str, Source]
    ensemble: Ensemble
    logits: np.ndarray
    log_likelihood: np.ndarray
    p_value: float
    shares: dict[str, float]


def learn(
    rows: Rows, sources: dict[str, Source], learners: Mapping[str, Learner], progress: Progress
) -> Learning:
    # Each learner learns what the sources say, and scores the rows that it has not seen.
    taught = _training_set(rows, sources)
    out_of_fold = cross_validate(learners, taught, rows.folds, progress)

    # Each source is estimated again, given those scores and the other sources.
    sources = _updated(sources, rows, out_of_fold.pool(taught).logits(out_of_fold.scores))
    current = _training_set(rows, sources)

    # The learners learn again only if a class that was ruled out has become possible. Then the
    # sources stay as they are: a learner that was taught their noise would only confirm it.
    reopened = _ruled_out(taught) & ~_ruled_out(current)
    if reopened.any() and rows.folds.number > 1:
        taught = current
        out_of_fold = cross_validate(learners, taught, rows.folds, progress)

    # The learners are pooled by their held-out scores, and then fitted to all rows.
    pool = out_of_fold.pool(current)
    ensemble = final_ensemble(learners, taught, out_of_fold, pool, progress)

    held_out = rows.folds.held_out
    logits = np.empty(current.log_likelihood.shape, np.float32)
    logits[held_out] = out_of_fold.logits(current) if learners else pool.bias
    logits[~held_out] = ensemble.logits(rows.inputs.take(~held_out))
    p_value = features_p_value(logits[held_out], out_of_fold, current)
    shares = learner_shares(learners, pool)
    return Learning(sources, ensemble, logits, current.log_likelihood, p_value, shares)


def joint_log_likelihood(
    sources: Mapping[str, Source], annotations: Mapping[str, Annotations]
) -> np.ndarray:
    """The sources are taken to be independent, given the class."""
    parts = (source.log_likelihood(annotations[kind]) for kind, source in sources.items())
    return functools.reduce(np.add, parts)


def _training_set(rows: Rows, sources: Mapping[str, Source]) -> TrainingSet:
    """A checked label overrules every source."""
    log_likelihood = joint_log_likelihood(sources, rows.annotations)
    known = np.flatnonzero(rows.known_labels >= 0)
    log_likelihood[known] = IMPOSSIBLE
    log_likelihood[known, rows.known_labels[known]] = 0
    return TrainingSet(rows.inputs, log_likelihood, rows.sample_weight, rows.seed)


def _ruled_out(training: TrainingSet) -> np.ndarray:
    return training.log_likelihood < IMPOSSIBLE / 2


def _updated(
    sources: Mapping[str, Source], rows: Rows, held_out_logits: np.ndarray
) -> dict[str, Source]:
    """A row that is not held out gets the classes' prior in place of scores."""
    held_out = rows.folds.held_out
    logits = np.zeros((len(held_out), held_out_logits.shape[1]))
    if held_out.any():
        logits[held_out] = held_out_logits
        logits[~held_out] = np.log(softmax(held_out_logits).mean(0))

    joint = joint_log_likelihood(sources, rows.annotations)
    updated = {}
    for kind, source in sources.items():
        annotations = rows.annotations[kind]
        belief = Belief(logits, held_out, others=joint - source.log_likelihood(annotations))
        updated[kind] = source.update(annotations, belief, rows.checks)
    return updated
