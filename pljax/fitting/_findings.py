"""What the random checks show about the annotated rows, and what more of them would."""

from typing import NamedTuple

import numpy as np

from pljax import audit
from pljax.checking import Survey
from pljax.fitting._calibration import HeldOut
from pljax.fitting._pipeline import Fit


_MOST = 0.5  # of the rows


class Audited(NamedTuple):
    """The annotated rows as `pljax.audit` takes them. No label here has seen its own check.

    Attributes:
      rows: their places in the table.
      wrong: False where that is not known, but True in a drawn row that has no answer.
    """

    rows: np.ndarray
    sample: audit.Sample
    labels: np.ndarray
    confidence: np.ndarray
    wrong: np.ndarray

    @classmethod
    def of(cls, held_out: HeldOut, survey: Survey, labelled: np.ndarray) -> "Audited":
        rows = np.flatnonzero(labelled)
        labels = held_out.probabilities.argmax(1)
        checks = survey.checks
        wrong = np.where(checks.checked, labels != checks.labels, survey.sample.drawn)
        sample = survey.sample.take(rows)
        return cls(rows, sample, labels[rows], held_out.confidence[rows], wrong[rows])


class Accuracy(NamedTuple):
    """95% intervals for the labels of the finished table, the checked ones included.

    Attributes:
      overall: of all annotated rows.
      measured: without the `unmeasured_rows`, which have had no chance to be drawn.
    """

    overall: audit.Interval
    measured: audit.Interval
    unmeasured_rows: int


def measured_accuracy(
    audited: Audited, fit: Fit, survey: Survey, truth: np.ndarray
) -> Accuracy | None:
    """None without random checks. Where the sample cannot speak, the `truth` does if it can."""
    rows, sample = audited.rows, audited.sample
    if not survey.checks.random[rows].any():
        return None
    unclear = survey.unclear[rows]
    fewest, most = audit.wrong_labels_interval(sample, audited.wrong, unclear & sample.drawn)
    fewest = max(fewest - fit.resolved.unsettled * sample.covered.sum(), 0)
    most += unclear.sum()

    beyond = sample.open & ~sample.covered
    known = beyond & (truth[rows] >= 0)
    known_wrong = (audited.labels != truth[rows])[known].sum()
    unmeasured = int((beyond & ~known).sum())

    def interval(fewest: float, most: float, count: int) -> audit.Interval:
        low, high = 1 - (np.array([most, fewest]) + known_wrong) / count
        return audit.Interval(float(low), float(high))

    return Accuracy(
        overall=interval(fewest, most + unmeasured, len(rows)),
        measured=interval(fewest, most, len(rows) - unmeasured),
        unmeasured_rows=unmeasured,
    )


class Acceptance(NamedTuple):
    """The labels that keep the promise.

    Attributes:
      rows: bool, for all rows of the table. The checked ones are among them.
      doubted: by class, the accuracy of its accepted labels, where that is much worse.
    """

    rows: np.ndarray
    doubted: dict[int, float]


def acceptance(audited: Audited, survey: Survey, accuracy: float) -> Acceptance:
    sample, confidence = audited.sample, audited.confidence
    proven = audit.accepted_rows(sample, confidence, audited.wrong, accuracy)
    rows = survey.checks.checked.copy()
    rows[audited.rows[proven]] = True
    alike = confidence >= confidence[proven].min(initial=np.inf)
    doubted = audit.doubted_classes(sample, audited.labels, audited.wrong, alike, accuracy)
    return Acceptance(rows, doubted)


def class_figures(
    audited: Audited, fit: Fit, survey: Survey, truth: np.ndarray
) -> audit.ClassFigures | None:
    """None without random checks."""
    rows = audited.rows
    if not survey.checks.random[rows].any():
        return None
    beyond = survey.sample.open & ~survey.sample.covered
    known = np.where(beyond, truth, survey.checks.labels)
    labels = fit.probabilities.argmax(1)
    probabilities = fit.resolved.probabilities
    return audit.class_figures(audited.sample, probabilities[rows], labels[rows], known[rows])


class Outlook(NamedTuple):
    """What further random checks should bring.

    Attributes:
      forecast: None if no number of them is worth the work.
      at_best: it holds only if the accuracy lies at the upper end of its range.
      too_weak: even then most labels are not accurate enough.
    """

    forecast: audit.Forecast | None
    at_best: bool
    too_weak: bool


def outlook(
    audited: Audited, priority: np.ndarray, accuracy: float, accepted: int, at_most: float
) -> Outlook:
    """`accepted` open rows are so already. `at_most` is the highest accuracy that is plausible."""

    def forecast(confidence: np.ndarray) -> audit.Forecast | None:
        sample, wrong = audited.sample, audited.wrong
        return audit.checks_needed(sample, confidence, wrong, priority, accuracy, accepted)

    if expected := forecast(audited.confidence):
        return Outlook(expected, at_best=False, too_weak=False)
    hoped = audit.hoped_confidence(audited.confidence, at_most, bool(audited.sample.drawn.any()))
    promising = hoped >= audit.lowest_expected(hoped, accuracy)
    return Outlook(forecast(hoped), at_best=True, too_weak=bool(promising.mean() < _MOST))
