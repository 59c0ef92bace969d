"""Outer folds that keep copies of a row, and the rows of a group, on one side."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from pljax.errors import InputError
from pljax.features import Inputs

_FOLDS = 4
_FEWEST_HELD_OUT = 10
_FEW_TWINS = 10  # up to this many rows with the same measurements are copies, whatever their labels
_COLUMNS_FOR_CHANCE = 50


class Folds(NamedTuple):
    """Which rows are held out together.

    Attributes:
      of_row: each row's fold, or -1 if it is never held out.
      groups: rows that depend on each other share a number.
    """

    of_row: np.ndarray
    groups: np.ndarray

    @property
    def number(self) -> int:
        return int(self.of_row.max()) + 1

    @property
    def held_out(self) -> np.ndarray:
        return self.of_row >= 0


def _twins_by_chance(inputs: Inputs) -> np.ndarray:
    """How many rows would have each row's features, if the columns were independent."""
    if inputs.blocks.keys() != {"table"}:
        return np.zeros(len(inputs))
    expected = np.full(len(inputs), float(len(inputs)))
    for column in inputs.table.T[:_COLUMNS_FOR_CHANCE]:
        values, _ = pd.factorize(column, use_na_sentinel=False)
        expected *= np.bincount(values)[values] / len(inputs)
    return expected


def _copies(inputs: Inputs, candidates: np.ndarray) -> np.ndarray:
    """For each row, the first of which it is a copy, or else itself.

    Twins have the same features. They are a common case, which new rows will share, if their
    annotations differ or if chance explains them. Held out together, such a case is never learnt.
    """
    rows = np.arange(len(inputs))
    if not inputs.blocks:
        return rows
    _, first, twin, sizes = np.unique(
        inputs.fingerprints, return_index=True, return_inverse=True, return_counts=True
    )
    measured = (inputs.levels == 0).any() or inputs.blocks.keys() != {"table"}
    is_copy = measured & (sizes[twin] <= _FEW_TWINS)
    if not is_copy.all():
        differs = (candidates != candidates[first[twin]]).any(1)
        annotated_alike = np.bincount(twin, differs)[twin] == 0
        is_copy |= annotated_alike & (_twins_by_chance(inputs) < 1 / _FEW_TWINS)
    return np.where(is_copy, first[twin], rows)


def groups_of(inputs: Inputs, candidates: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """A number for each row, shared by copies and by the rows of a `given` group other than -1."""
    copies = _copies(inputs, candidates)
    if given is None:
        return copies
    rows = np.arange(len(inputs))
    _, first, group = np.unique(given, return_index=True, return_inverse=True)
    leaders = np.where(given < 0, rows, first[group])
    ends = (np.tile(rows, 2), np.concatenate([copies, leaders]))
    links = scipy.sparse.coo_array((np.ones(2 * len(rows)), ends), (len(rows), len(rows)))
    count, groups = scipy.sparse.csgraph.connected_components(links, directed=False)
    if count == 1:
        raise InputError("All rows are in one group, so none can be held out. Drop --group.")
    return groups


def folds_of(groups: np.ndarray, teaching: np.ndarray, seed: int, share: float | None) -> Folds:
    """With `share` there is only one fold, of about that share of the rows."""
    _, group, sizes = np.unique(groups[teaching], return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    fold_of_group = np.empty(len(sizes), int)
    if share is None:
        largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
        fold_of_group[largest_first] = np.arange(len(sizes)) % _FOLDS
    else:
        within_share = sizes[shuffled].cumsum() <= round(share * len(group))
        fold_of_group[shuffled] = np.where(within_share, 0, -1)

    of_row = np.full(len(groups), -1)
    enough = (fold_of_group[group] >= 0).sum() >= _FEWEST_HELD_OUT
    if enough and np.ptp(fold_of_group) > 0:
        of_row[teaching] = fold_of_group[group]
    return Folds(of_row, groups)
