"""Each class's share, precision and recall, from the checks and the model together.

The model says which rows it gives to a class. The checks then need only show how many of those
belong to it, and how many of the others, which takes far fewer than to count the class itself.
"""

from typing import NamedTuple

import numpy as np

from pljax.audit._intervals import TAIL, proportion_interval, simulated_counts, weighted_proportion
from pljax.audit._sample import Sample

_JEFFREYS = (0.5, 0.5)
_MUCH_WORSE = 2  # times the share of errors that is promised


class ClassFigures(NamedTuple):
    """Each is ``[3, k]``: the estimate, and its 95% bounds. NaN stands for 0 of 0 rows."""

    share: np.ndarray
    precision: np.ndarray
    recall: np.ndarray


def _one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    return labels[:, None] == np.arange(classes)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def _by_label(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """``[k, k]``: the sums of `values` over the rows with each label."""
    sums = np.zeros((values.shape[1],) * 2)
    np.add.at(sums, labels, values)
    return sums


def _expected_table(sample: Sample, probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The rows without a `truth`, by their label and their true class.

    The model's own expectation counts as one more check of each label.
    """
    labels = probabilities.argmax(1)
    is_true = _one_hot(truth, probabilities.shape[1])
    unknown = truth < 0
    by_model = _by_label(labels[unknown], probabilities[unknown])
    rows = by_model.sum(1, keepdims=True)

    weights = sample.odds_against * sample.drawn
    withdrawn = _by_label(labels, sample.withdrawn[:, None] * is_true)
    table = _by_label(labels, weights[:, None] * is_true)
    table += weights[sample.drawn].mean() * by_model / rows.clip(1)
    table *= (rows + withdrawn.sum(1, keepdims=True)) / table.sum(1, keepdims=True).clip(1e-12)
    table = (table - withdrawn).clip(0) + 1e-9 * by_model
    return table * rows / table.sum(1, keepdims=True).clip(1e-300)


def _with_bounds(estimate: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """From simulations of the figure at its worst and at its best."""
    low = np.minimum(np.quantile(np.nan_to_num(lows, nan=0), TAIL, axis=0), estimate)
    high = np.maximum(np.quantile(np.nan_to_num(highs, nan=1), 1 - TAIL, axis=0), estimate)
    return np.stack([estimate, low, high])


def class_figures(
    sample: Sample, probabilities: np.ndarray, labels: np.ndarray, truth: np.ndarray
) -> ClassFigures:
    """Of the finished table. Rows that have had no chance may be of any class.

    Args:
      sample: some row with a `truth` must be drawn.
      probabilities: ``[rows, k]``, as if that row had not been checked.
      labels: the finished ones.
      truth: -1 where it is not known.
    """
    rows, classes = probabilities.shape
    known = truth >= 0
    sample = sample._replace(drawn_with=sample.drawn_with * known)
    sample = sample._replace(survived=sample.survived * (known | sample.open))
    is_label = _one_hot(labels, classes)
    is_true = _one_hot(truth, classes)
    labelled = is_label.sum(0)
    known_hits = (is_label & is_true).sum(0)
    known_misses = (~is_label & is_true).sum(0)

    table = _expected_table(sample, probabilities, truth)
    expected_hits = known_hits + table.diagonal()
    expected_members = known_hits + known_misses + table.sum(0)

    is_guess = _one_hot(probabilities.argmax(1), classes)
    both = simulated_counts(
        sample, np.hstack([is_guess, ~is_guess]), np.hstack([is_true, is_true]), _JEFFREYS
    )
    hits = known_hits + both[:, :classes]
    misses = known_misses + both[:, classes:]
    unmeasured = ~known & ~sample.covered
    most_hits = hits + is_label[unmeasured].sum(0)
    most_misses = misses + (~is_label[unmeasured]).sum(0)
    return ClassFigures(
        share=_with_bounds(expected_members, hits + misses, most_hits + most_misses) / rows,
        precision=_with_bounds(
            _ratio(expected_hits, labelled), _ratio(hits, labelled), _ratio(most_hits, labelled)
        ),
        recall=_with_bounds(
            _ratio(expected_hits, expected_members),
            _ratio(hits, hits + most_misses),
            _ratio(most_hits, most_hits + misses),
        ),
    )


def doubted_classes(
    sample: Sample, labels: np.ndarray, wrong: np.ndarray, among: np.ndarray, accuracy: float
) -> dict[int, float]:
    """The labels that are much worse than `accuracy` `among` some rows, with how accurate they are.

    The promise holds for the accepted labels together, and a small class can hide in it.
    """
    doubted = {}
    for label in np.unique(labels[sample.drawn & among]):
        rows = sample.drawn & among & (labels == label)
        weights = 1 / sample.chance[rows]
        right, trials = weighted_proportion(
            weights @ ~wrong[rows], weights.sum(), weights @ weights
        )
        much_worse = 1 - right / trials >= _MUCH_WORSE * (1 - accuracy)
        if much_worse and proportion_interval(right, trials).high < accuracy:
            doubted[int(label)] = right / trials
    return doubted
