"""How much a panel agrees, and how much of that is one opinion repeated."""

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


def independent_voters(counts: np.ndarray, truth: np.ndarray) -> float | None:
    """How many independent votes a row's votes are worth, by Kish's design effect.

    That is ``n / (1 + (n - 1) ρ)``, where ρ is the correlation between two votes being right.
    `truth` has each class's probability. None if no row has two votes.
    """
    several = counts.sum(1) > _SEVERAL
    if not several.any():
        return None
    counts = counts[several]
    truth = truth[several]
    votes = counts.sum(1)
    one_right = np.mean((truth * counts).sum(1) / votes)
    both_right = np.mean((truth * counts * (counts - 1).clip(0)).sum(1) / (votes * (votes - 1)))
    variance = one_right * (1 - one_right)
    if np.isclose(variance, 0):
        return None
    correlation = np.clip((both_right - one_right**2) / variance, 0, 1)
    return float(votes.mean() / (1 + (votes.mean() - 1) * correlation))
