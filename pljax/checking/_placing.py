"""Finds the row that each check belongs to, though the table may have been sorted or edited.

An id is believed only while the rows' content bears it out. Row numbers never are, unless a file
has nothing else.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pljax.checking._columns import FINGERPRINT
from pljax.tables import tidy

NOWHERE = -1
_MOST = 0.5  # of the checks; the share that makes a rule


class Clue(NamedTuple):
    """A column that the checks and the table both have.

    Attributes:
      noted: its cells in the checks.
      cells: gives the table's, in some rows.
      describes: it says what a row is, unlike votes, which other rows share or which may change.
    """

    noted: np.ndarray
    cells: Callable[[np.ndarray], np.ndarray]
    describes: bool


class _Column(NamedTuple):
    """A clue's cells as numbers that are equal where the cells are."""

    noted: np.ndarray
    own: np.ndarray
    describes: bool

    @property
    def rewritten(self) -> bool:
        """Whether most of its values are gone from the table, or were mangled in the checks."""
        return bool(np.isin(self.noted, self.own).mean() < _MOST)


def _plain(cell: str) -> str:
    try:
        return f"{float(cell):.6g}"
    except ValueError:
        return tidy(cell).casefold()


def _coded(clue: Clue, rows: np.ndarray) -> _Column:
    """Cells that a spreadsheet might turn into each other get one code."""
    codes, distinct = pd.factorize(np.concatenate([clue.noted, clue.cells(rows)]))
    merged, _ = pd.factorize(np.array([_plain(cell) for cell in distinct], object))
    noted, own = np.split(merged[codes], [len(clue.noted)])
    return _Column(noted, own, clue.describes)


def _joined(columns: list[_Column]) -> _Column:
    """One code for each combination of their cells."""
    stacked = np.stack([np.concatenate([each.noted, each.own]) for each in columns], axis=1)
    _, codes = np.unique(stacked, axis=0, return_inverse=True)
    noted, own = np.split(codes, [len(columns[0].noted)])
    return _Column(noted, own, any(each.describes for each in columns))


def _agrees(column: _Column, by_id: np.ndarray) -> bool | None:
    """Whether it does at the checks' ids, by Cohen's kappa. None if it could not disagree."""
    found = by_id >= 0
    by_chance = np.bincount(column.own, minlength=column.noted.max() + 1)[column.noted].mean()
    by_chance /= len(column.own)
    if by_chance == 1:
        return None
    agreement = np.mean(column.noted[found] == column.own[by_id[found]])
    return bool((agreement - by_chance) / (1 - by_chance) > _MOST)


def _has_moved(content: _Column, by_id: np.ndarray) -> bool:
    """Whether some check describes exactly one row, and that is not the one with its id."""
    holders = np.bincount(content.own, minlength=content.noted.max() + 1)[content.noted]
    elsewhere = (by_id >= 0) & (content.own[by_id] != content.noted)
    return bool((elsewhere & (holders == 1)).any())


def _ids_hold(columns: Mapping[str, _Column], by_id: np.ndarray) -> bool:
    """They do not if they were counted anew, or if they are those of another table."""
    if not (by_id >= 0).any():
        return False
    describing = [each for each in columns.values() if each.describes and not each.rewritten]
    if describing and _has_moved(_joined(describing), by_id):
        return False
    # One more column of votes changes every fingerprint, so that is no sign of another table.
    witnesses = [
        each for name, each in columns.items() if name != FINGERPRINT or not each.rewritten
    ]
    verdicts = [_agrees(each, by_id) for each in witnesses]
    return True in verdicts or False not in verdicts


def _by_content(
    content: _Column, by_id: np.ndarray, rows: np.ndarray, free: np.ndarray, any_twin: bool
) -> None:
    """Fills in `rows`. Among several rows with a check's content, `any_twin` will do, or none."""
    holders = defaultdict(list)
    for row in np.flatnonzero(np.isin(content.own, content.noted)):
        holders[content.own[row]].append(row)
    in_place = (by_id >= 0) & (content.own[by_id] == content.noted)
    findable = np.isin(content.noted, content.own)
    trusted_in_place = any_twin or in_place[findable].all()

    # Those that are in place go first, so that no twin takes their rows.
    for check in np.argsort(~in_place, kind="stable"):
        twins = holders[content.noted[check]]
        if rows[check] != NOWHERE:
            continue
        if in_place[check] and trusted_in_place:
            rows[check] = by_id[check]
        elif len(twins) == 1:
            rows[check] = twins[0]
        elif any_twin:
            rows[check] = next((row for row in twins if free[row]), NOWHERE)
        if rows[check] != NOWHERE:
            free[rows[check]] = False


class Placement(NamedTuple):
    """Each check's row, or `NOWHERE`; and whether the table's ids still mean what they did."""

    rows: np.ndarray
    ids_hold: bool


def place(
    clues: Mapping[str, Clue], by_id: np.ndarray, has_ids: bool, free: np.ndarray
) -> Placement:
    """Finds the checks' rows.

    Args:
      clues: by their headers.
      by_id: the row with each check's id, or `NOWHERE`.
      has_ids: the table has ids of its own, and not only row numbers.
      free: bool ``[rows]``: those that no earlier check has taken.
    """
    at_ids = (_coded(clue, by_id) for clue in clues.values())
    if not clues or ((by_id >= 0).all() and all((each.noted == each.own).all() for each in at_ids)):
        return Placement(by_id, ids_hold=True)

    every_row = np.arange(len(free))
    columns = {header: _coded(clue, every_row) for header, clue in clues.items()}
    if has_ids and _ids_hold(columns, by_id):
        return Placement(by_id, ids_hold=True)

    rows = np.full(len(by_id), NOWHERE)
    free = free.copy()
    described = any(each.describes for each in columns.values())
    if (fingerprints := columns.pop(FINGERPRINT, None)) is not None:
        _by_content(fingerprints, by_id, rows, free, any_twin=described)
    if intact := [each for each in columns.values() if not each.rewritten]:
        whole = fingerprints is None and len(intact) == len(columns)
        _by_content(_joined(intact), by_id, rows, free, any_twin=described and whole)

    placed = rows != NOWHERE
    lost_description = any(each.describes and each.rewritten for each in columns.values())
    if lost_description and placed.mean() < _MOST:  # chance matches in another table
        return Placement(np.full(len(rows), NOWHERE), ids_hold=False)
    return Placement(rows, ids_hold=bool(placed.all() and (rows == by_id).all()))
