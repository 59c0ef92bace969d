"""How often candidate sets miss the truth: what the features suggest, and what checks show."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from pljax.audit import Interval, proportion_interval, weighted_proportion
from pljax.pooling import softmax
from pljax.tables import Checks

_SUREST_SHARE = 0.6
_BINS = 12
_HALF_CHI_SQUARE = 1.92  # for 95%
_PLATEAU_WORTH = 100  # checks; on real tables the plateau is some 3 points off, as 100 checks are


class MissRate(NamedTuple):
    """The share of sets that miss the truth, with a 95% interval.

    Attributes:
      basis: "user", "checks" or "features". Otherwise the rate is 0 and the interval only a bound:
        "conflict" where other sources contradict the sets, and "none" where nothing does.
    """

    rate: float
    interval: Interval
    basis: str


def plateau(outside: np.ndarray) -> MissRate:
    """Where a rising curve ``ε + c·u^γ`` of misses starts. The surest row comes first."""
    bins = np.array_split(outside, min(_BINS, len(outside)))
    misses = np.array([each.sum() for each in bins])
    sizes = np.array([len(each) for each in bins])

    floors = np.arange(0, 0.9, 0.0025)
    rises = np.linspace(0, 1, 41) ** 2
    rank = (np.arange(len(bins)) + 0.5) / len(bins)
    shapes = np.concatenate([np.outer(rises, rank**power) for power in (1, 2, 3, 6)])
    rates = (floors[:, None, None] + shapes).clip(0, 1)
    log_likelihood = (xlogy(misses, rates) + xlogy(sizes - misses, 1 - rates)).sum(-1)
    log_likelihood -= log_likelihood.max()

    plausible = floors[log_likelihood.max(1) >= -_HALF_CHI_SQUARE]
    interval = Interval(float(plausible[0]), float(plausible[-1]))
    mean = np.average(floors, weights=np.exp(log_likelihood).sum(1))
    return MissRate(float(np.clip(mean, *interval)), interval, "features")


def from_predictions(logits: np.ndarray, candidates: np.ndarray) -> MissRate:
    """Noise does not depend on the features, so the surest rows have as much of it as the rest."""
    count = max(1, round(_SUREST_SHARE * len(candidates)))
    surest = np.argsort(-softmax(logits).max(1))[:count]
    return plateau(~candidates[surest, logits[surest].argmax(1)])


def with_checks(estimate: MissRate, candidates: np.ndarray, checks: Checks) -> MissRate:
    """The estimate from the features, corrected by the checked rows that lie outside their sets."""
    labelled = candidates.any(1)
    missed = labelled & checks.checked & ~candidates[np.arange(len(candidates)), checks.labels]
    sample = labelled & checks.sample
    # Hard rows were picked for their doubt, so all that they give is a floor.
    floor = float(missed.sum() / labelled.sum())
    if not sample.any():
        if floor <= estimate.rate:
            return estimate
        return MissRate(floor, Interval(floor, max(floor, estimate.interval.high)), "checks")

    weights = checks.weight[sample]
    misses, trials = weighted_proportion(weights @ missed[sample], weights.sum(), weights @ weights)
    low, high = proportion_interval(misses, trials)
    # Weak features can mistake their errors for noise, so they count only where the checks agree.
    if estimate.basis == "features" and low <= estimate.rate <= high:
        misses += _PLATEAU_WORTH * estimate.rate
        trials += _PLATEAU_WORTH
    rate = max(misses / trials, floor)
    if not rate:
        return MissRate(0.0, Interval(0.0, min(high, estimate.interval.high)), "none")
    return MissRate(rate, Interval(max(low, floor), max(high, floor)), "checks")
