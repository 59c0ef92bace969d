"""Whether two sets of rows could have come from one source."""

import numpy as np
import scipy

_NOTICEABLE = 0.1  # of the rows; in a large file, any harmless difference is significant


def differ(counts: np.ndarray, other_counts: np.ndarray, significance: float) -> bool:
    """Whether two histograms differ noticeably, and by more than chance, by the G-test.

    Examples:
      >>> differ(np.array([90, 10]), np.array([40, 60]), 0.01)
      True
      >>> differ(np.array([90, 10]), np.array([2, 1]), 0.01)
      False
    """
    table = np.stack([counts, other_counts]).astype(float)
    table = table[:, table.any(0)]
    if not table.any(1).all():
        return False
    shares = table / table.sum(1, keepdims=True)
    if np.abs(shares[0] - shares[1]).sum() / 2 < _NOTICEABLE:
        return False
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    statistic = 2 * scipy.special.xlogy(table, table / expected).sum()
    return bool(scipy.special.chdtrc(table.shape[1] - 1, statistic) < significance)
