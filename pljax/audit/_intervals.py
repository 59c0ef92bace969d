"""Exact 95% intervals from a random sample."""

from typing import NamedTuple

import numpy as np
import scipy

_TAIL = 0.025
_GRID = 4000  # counts that are tried; finer than any sample can tell apart


class Interval(NamedTuple):
    low: float
    high: float


def proportion_interval(successes: float, trials: float) -> Interval:
    """Clopper and Pearson's. The counts may be fractions; without trials it is [0, 1].

    Examples:
      >>> [round(bound, 3) for bound in proportion_interval(90, 100)]
      [0.824, 0.951]
    """
    failures = trials - successes
    low = scipy.special.betaincinv(successes, failures + 1, _TAIL) if successes > 0 else 0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - _TAIL) if failures > 0 else 1
    return Interval(float(low), float(high))


def wrong_labels_interval(errors: int, sample: int, rows: int) -> Interval:
    """How many of `rows` labels are wrong, if `errors` of a random `sample` of them are.

    The sample is drawn without replacement, so the interval closes as it nears the whole.
    """
    counts = np.unique(np.linspace(errors, rows - sample + errors, _GRID).round())
    law = scipy.stats.hypergeom(rows, counts, sample)
    plausible = counts[np.minimum(law.cdf(errors), law.sf(errors - 1)) > _TAIL]
    return Interval(float(plausible[0]), float(plausible[-1]))
