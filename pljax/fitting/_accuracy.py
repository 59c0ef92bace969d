"""How many of the resolved labels are true: as expected, as checks show, and as --truth shows."""

from typing import NamedTuple

import numpy as np

from pljax.audit import Interval, wrong_labels_interval
from pljax.fitting._pipeline import Fit
from pljax.tables import Checks


class Measured(NamedTuple):
    """An accuracy against the true labels, and the number of rows that it holds for."""

    accuracy: float
    rows: int


def against_truth(labels: np.ndarray, truth: np.ndarray, rows: np.ndarray) -> Measured | None:
    known = rows & (truth >= 0)
    if not known.any():
        return None
    return Measured(float((labels == truth)[known].mean()), int(known.sum()))


def expected_range(fit: Fit, labelled: np.ndarray, checks: Checks) -> Interval:
    """For the finished table, by how far off such probabilities have been on real data."""
    open_rows = labelled & ~checks.checked
    if not open_rows.any():
        return Interval(1.0, 1.0)
    expected = fit.probabilities[open_rows].max(1).mean()
    low, high = fit.margins.around(expected, open_rows.sum())
    low = min(max(low, 1 / fit.probabilities.shape[1]), high)  # even a guess does that well
    share = float(open_rows.sum() / labelled.sum())
    return Interval(1 - share * (1 - low), 1 - share * (1 - high))


def measured_interval(
    fit: Fit, labelled: np.ndarray, checks: Checks, truth: np.ndarray
) -> Interval | None:
    """A 95% interval for the finished table, from the random checks. None without any.

    It counts the labels that would be wrong without their own checks, less those put right.
    """
    sample = labelled & checks.random
    if not sample.any():
        return None
    # No row is offered for checking whose truth is known, so a sample may not speak for those.
    apart = labelled & (truth >= 0) & ~checks.checked
    if (sample & (truth >= 0)).any():
        apart[:] = False
    wrong_apart = (fit.probabilities.argmax(1) != truth)[apart].sum()

    population = labelled & ~apart & ~checks.chosen
    mended = population & checks.checked & (fit.unchecked.argmax(1) != checks.labels)
    wrong = wrong_labels_interval(mended[sample].sum(), sample.sum(), population.sum())
    still_open = (population & ~checks.checked).sum()
    fewest = wrong.low - mended.sum() - fit.unsettled * still_open
    most = wrong.high - mended.sum()
    fewest, most = np.clip([fewest, most], 0, still_open) + wrong_apart
    return Interval(float(1 - most / labelled.sum()), float(1 - fewest / labelled.sum()))
