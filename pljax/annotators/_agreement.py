"""How much a panel agrees, and how much of that is one opinion repeated."""

from typing import NamedTuple

import numpy as np

_SEVERAL = 1.5  # votes; a vote for several classes is split, so totals are not always whole


def krippendorff_alpha(counts: np.ndarray) -> float | None:
    """For nominal classes, from the votes ``[rows, k]``: 1 is unanimity, and 0 is chance.

    None if no row has two votes, or all name one class.
    """
    counts = counts[counts.sum(1) > _SEVERAL]
    if counts.any(0).sum() < 2:
        return None
    votes = counts.sum(1)
    disagreeing_pairs = votes**2 - np.square(counts).sum(1)
    observed = (disagreeing_pairs / (votes - 1)).sum()
    total = votes.sum()
    by_chance = (total**2 - np.square(counts.sum(0)).sum()) / (total - 1)
    return float(1 - observed / by_chance)


class Worth(NamedTuple):
    """The mean number of votes in a row that has several, and what they are worth."""

    votes: float
    independent_votes: float


def panel_worth(counts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Worth | None:
    """By Kish's design effect, n votes are worth ``n / (1 + (n - 1) ρ)`` independent ones.

    ρ is the correlation between two votes being right, over the rows by their `weights`. None if no
    row has two votes, or if they are all right or all wrong.
    """
    several = counts.sum(1) > _SEVERAL
    if not several.any():
        return None
    votes = counts.sum(1)[several]
    right = counts[np.arange(len(counts)), labels][several]
    shares = weights[several] / weights[several].sum()
    one_right = shares @ (right / votes)
    both_right = shares @ (right * (right - 1).clip(0) / (votes * (votes - 1)))
    variance = one_right * (1 - one_right)
    if np.isclose(variance, 0):
        return None
    correlation = np.clip((both_right - one_right**2) / variance, 0, 1)
    mean_votes = float(shares @ votes)
    return Worth(mean_votes, float(mean_votes / (1 + (mean_votes - 1) * correlation)))
