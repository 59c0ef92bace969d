"""95% intervals from a random sample."""

from typing import NamedTuple

import numpy as np
import scipy

from pljax.audit._sample import Sample

TAIL = 0.025
_SIMULATIONS = 4000
_MOST_ENTRIES = 4 * 10**6  # of one matrix of random weights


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
    low = scipy.special.betaincinv(successes, failures + 1, TAIL) if successes > 0 else 0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - TAIL) if failures > 0 else 1
    return Interval(float(low), float(high))


def weighted_proportion(successes: float, total: float, squares: float) -> tuple[float, float]:
    """The successes and the trials of an even sample that tells as much, by Kish's rule.

    The arguments are sums of the weights: of the successes, of all trials, and of their squares.
    """
    if not total:
        return 0.0, 0.0
    trials = round(float(total**2 / squares), 6)
    return round(float(successes / total * trials), 6), trials


def simulated_counts(
    sample: Sample, groups: np.ndarray, outcomes: np.ndarray, prior: tuple[float, float]
) -> np.ndarray:
    """``[simulations, k]``: how many covered rows of each group may have its outcome.

    It is the Bayesian bootstrap of the weighted sample. With equal chances, the counts follow a
    beta-binomial law.

    Args:
      sample: of the rows.
      groups: bool ``[rows, k]``.
      outcomes: bool ``[rows, k]``; read only in the rows that are not open.
      prior: the imagined rows of each group that have the outcome, and those that do not.
    """
    random = np.random.default_rng(0)
    drawn = np.flatnonzero(sample.drawn)
    weights = sample.odds_against[drawn, None] * groups[drawn]
    covered = groups[sample.covered].sum(0)
    usual_weight = (sample.odds_against * sample.covered) @ groups / covered.clip(1)

    shape = (_SIMULATIONS, groups.shape[1])
    having, lacking = (random.gamma(count, size=shape) * usual_weight for count in prior)
    step = _MOST_ENTRIES // _SIMULATIONS
    for start in range(0, len(drawn), step):
        part = slice(start, start + step)
        luck = random.exponential(size=(_SIMULATIONS, len(drawn[part])))
        having += luck @ (weights[part] * outcomes[drawn[part]])
        lacking += luck @ (weights[part] * ~outcomes[drawn[part]])
    rates = having / (having + lacking).clip(1e-300)

    stood_for = covered + (sample.withdrawn @ groups).round().astype(int)
    counts = random.binomial(stood_for, rates) - sample.withdrawn @ (groups & outcomes)
    return counts.clip(0, covered)


def wrong_labels_interval(sample: Sample, wrong: np.ndarray, unclear: np.ndarray) -> Interval:
    """How many of the covered rows have a wrong label.

    Each bound imagines one more row that speaks against it, and takes the `unclear` rows so too.
    With equal chances that is the exact interval, up to the simulation's error.
    """
    everything = np.ones((len(wrong), 1), bool)
    fewest = simulated_counts(sample, everything, (wrong & ~unclear)[:, None], prior=(0, 1))
    most = simulated_counts(sample, everything, (wrong | unclear)[:, None], prior=(1, 0))
    return Interval(float(np.quantile(fewest, TAIL)), float(np.quantile(most, 1 - TAIL)))
