"""The rows that a person should check next."""

import numpy as np

_NEARLY_SURE = 0.9
_SHORTLIST = 3  # times as many rows as are wanted


def draw_random_rows(eligible: np.ndarray, count: int, seed: int) -> np.ndarray:
    """`count` of the `eligible` rows, in the table's order. A later draw continues this one."""
    shuffled = np.random.default_rng([seed, len(eligible)]).permutation(len(eligible))
    drawn = shuffled[eligible[shuffled]][:count]
    return np.sort(drawn)


def pick_unsure_rows(
    ranked: np.ndarray, probabilities: np.ndarray, doubtful: np.ndarray, count: int
) -> np.ndarray:
    """`count` rows from the top of `ranked`, taking turns by the two classes in doubt.

    Without the turns, all the rows could be about one pair of classes.
    """
    rows = ranked[: _SHORTLIST * count]
    pairs = np.sort(np.argsort(-probabilities[rows])[:, :2])
    same_pair = (pairs[:, None] == pairs).all(-1)
    turn = np.tril(same_pair).sum(1)
    settled = (probabilities[rows].max(1) > _NEARLY_SURE) & ~doubtful[rows]
    return rows[np.lexsort([turn, settled])[:count]]
