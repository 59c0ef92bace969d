"""Outer folds that keep copies of a row, and the rows of a group, on one side."""

import numpy as np
import scipy

from pljax.errors import InputError
from pljax.features import Inputs

FOLDS = 4
_FEWEST_HELD_OUT = 10
_MOST_COPIES = 10  # features that recur more often are a common case, which new rows share


def groups_of(inputs: Inputs, given: np.ndarray | None) -> np.ndarray:
    """A number for each row, shared by copies and by the rows of a `given` group other than -1."""
    rows = twins = np.arange(len(inputs))
    if (inputs.levels == 0).any() or inputs.blocks.keys() - {"table"}:
        twins = inputs.twins()
        twins = np.where(np.bincount(twins)[twins] <= _MOST_COPIES, twins, rows)
    if given is None:
        return twins
    _, first, index = np.unique(given, return_index=True, return_inverse=True)
    ends = np.tile(rows, 2), np.concatenate([twins, np.where(given < 0, rows, first[index])])
    links = scipy.sparse.coo_array((np.ones(2 * len(rows)), ends), (len(rows),) * 2)
    groups = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    if not groups.any():
        raise InputError("All rows are in one group, so none can be held out. Drop --group.")
    return groups


def folds_of(
    groups: np.ndarray, teaching: np.ndarray, seed: int, share: float | None
) -> np.ndarray:
    """Each row's fold, or -1. With `share` there is only one, of about that share of the rows."""
    distinct, index, sizes = np.unique(groups[teaching], return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(distinct))
    folds, of_group = np.full(len(groups), -1), np.empty(len(distinct), int)
    if share is None:
        of_group[order[np.argsort(-sizes[order], kind="stable")]] = np.arange(len(order)) % FOLDS
    else:
        of_group[order] = np.where(sizes[order].cumsum() <= round(share * len(index)), 0, -1)
    held = (of_group[index] >= 0).sum()
    if held >= _FEWEST_HELD_OUT and np.ptp(of_group) > 0:
        folds[teaching] = of_group[index]
    return folds
