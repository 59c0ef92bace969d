"""Which checks teach the learners, and which may speak for the rows that are not checked."""

from typing import NamedTuple

import numpy as np
import scipy

from pljax.annotators import Margins
from pljax.tables import Checks

_LESS_SURE = 2.5  # standard errors
_FEWEST_EXPECTED = 4  # rows of a class; a fair sample then has none once in fifty times
_LARGE_SHARE = 0.1  # a smaller class may be one that voters name and that is never true
_UNLIKELY = 0.01


class CheckRoles(NamedTuple):
    """The checks, by what they are fit for. A checked label stands, whatever its roles.

    Attributes:
      teaching: the learners learn these.
      judging: these judge the sources. Chosen rows that are no sample count as hard rows here.
      calibrating: without such rows, and those that a learner has seen before it scored them.
    """

    teaching: Checks
    judging: Checks
    calibrating: Checks


def _best_classes(probabilities: np.ndarray) -> np.ndarray:
    """``[rows, k]``: each row's label, with a tie split evenly."""
    best = np.isclose(probabilities, probabilities.max(1, keepdims=True))
    return best / best.sum(1, keepdims=True)


def _other_classes(chosen: np.ndarray, probabilities: np.ndarray, truth: np.ndarray) -> bool:
    """Whether they lack classes that a fair sample would have, or have other labels than most."""
    labels = _best_classes(probabilities)
    shares = labels.mean(0)
    expected = len(chosen) * shares
    lacking = ~np.isin(np.arange(len(shares)), truth)
    common = expected >= _FEWEST_EXPECTED
    if shares[lacking & common].sum() > _LARGE_SHARE:
        return True
    observed = labels[chosen].sum(0)
    statistic = np.sum((observed - expected)[common] ** 2 / expected[common])
    return bool(common.any() and scipy.special.chdtrc(common.sum(), statistic) < _UNLIKELY)


def _mistakes(
    chosen: np.ndarray, probabilities: np.ndarray, truth: np.ndarray, margins: Margins
) -> bool:
    """Whether the labels are wrong on them more often than the table as a whole can explain."""
    confidence = probabilities.max(1)
    expected = confidence[chosen].mean()
    accuracy = _best_classes(probabilities[chosen])[np.arange(len(chosen)), truth].mean()

    standard_error = confidence.std() / np.sqrt(len(chosen))
    if expected < confidence.mean() - _LESS_SURE * standard_error and accuracy < expected:
        return True
    luck = np.sqrt(accuracy * (1 - accuracy) / len(chosen))
    if accuracy + 2 * luck < margins.around(expected, len(confidence)).low:
        return True
    # Near chance, a fair sample and a list of mistakes look alike.
    return accuracy - luck <= 1 / probabilities.shape[1]


def are_atypical(checks: Checks, probabilities: np.ndarray, margins: Margins) -> bool:
    """Whether the rows that the user has chosen differ from the table.

    People check what looks wrong, or one class at a time. Taken for a sample, such rows would teach
    that the votes mislead or that everything is of that class, and spoil labels that were right.
    """
    chosen = np.flatnonzero(checks.chosen)
    if not len(chosen):
        return False
    truth = checks.labels[chosen]
    if _other_classes(chosen, probabilities, truth):
        return True
    return _mistakes(chosen, probabilities, truth, margins)


def assign_roles(
    checks: Checks, labelled: np.ndarray, out_of_fold: np.ndarray, atypical: bool
) -> CheckRoles:
    """`out_of_fold` are the rows whose scores do not depend on their own labels.

    A check in any other row can teach or calibrate, and not both. A random one calibrates.
    """
    withheld = checks.random & labelled & ~out_of_fold
    set_aside = checks.chosen & atypical
    return CheckRoles(
        teaching=checks.only(~withheld),
        judging=checks._replace(unsure=checks.unsure | set_aside),
        calibrating=checks.only((out_of_fold | withheld) & ~set_aside),
    )
