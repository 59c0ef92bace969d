"""A round of random rows, with the rows that it was drawn from."""

import hashlib
import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pljax import audit
from pljax.checking._columns import OwnColumns, hashed

_TAG = re.compile(r"(?P<name>r(?P<number>\d+)-(?P<pool>\d+|w)-[0-9a-f]{6})-(?P<place>u?\d+)")
_MOST = 0.5  # of the rows


class Tag(NamedTuple):
    """A cell of the column ``draw``, such as ``r2-350-9f3a1c-17``.

    Attributes:
      name: the round's, which is all but the last part.
      number: the round's, from 1.
      pool: from how many rows it drew with equal chances; None, written ``w``, for unequal ones.
      place: the row's among the random ones, from 1. None for an unsure row, written as ``u3``.
    """

    name: str
    number: int
    pool: int | None
    place: int | None

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        if (match := _TAG.fullmatch(cell.lower())) is None:
            return None
        pool, place = (
            int(each) if each.isdigit() else None for each in match.group("pool", "place")
        )
        return cls(match["name"], int(match["number"]), pool, place)


def _paired(then: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Where each key of `then` is `now`, or -1. Equal keys pair up in their order."""
    if np.array_equal(then, now):
        return np.arange(len(now))

    def numbered(keys: np.ndarray) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    return numbered(now).get_indexer(numbered(then))


class Round(NamedTuple):
    """The arrays are about the table as it was then, with one entry for each row.

    Attributes:
      ids: hashed.
      rates: to which the rows' exposures are proportional.
      eligible: it could be drawn.
      rows: those that were, in their order.
    """

    name: str
    ids: np.ndarray
    fingerprints: np.ndarray
    rates: np.ndarray
    eligible: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, own: OwnColumns, number: int, rates: np.ndarray, eligible: np.ndarray, rows: np.ndarray
    ) -> Self:
        rates = rates.astype(np.float32)
        is_even = len(np.unique(rates[eligible])) == 1
        pool = eligible.sum() if is_even else "w"
        content = own.fingerprints.tobytes() + rates.tobytes() + rows.astype("<i8").tobytes()
        name = f"r{number}-{pool}-{hashlib.sha256(content).hexdigest()[:6]}"
        return cls(name, hashed(own.table.ids), own.fingerprints, rates, eligible, rows)

    @property
    def number(self) -> int:
        return int(self.name[1:].partition("-")[0])

    def tag(self, place: int, unsure: bool = False) -> str:
        return f"{self.name}-u{place}" if unsure else f"{self.name}-{place}"

    def rows_now(self, own: OwnColumns, ids_hold: bool) -> np.ndarray:
        """Where each row of that time is in the table today, or -1."""
        if ids_hold and own.table.sources["id"]:
            return _paired(self.ids, hashed(own.table.ids))
        by_content = _paired(self.fingerprints, own.fingerprints)
        if ids_hold and (by_content >= 0).mean() < _MOST:  # a column was added, for example
            return _paired(self.ids, hashed(own.table.ids))
        return by_content

    def as_drawn(self, rows_now: np.ndarray, drawn: np.ndarray, count: int) -> audit.Draw:
        """Its first `count` rows, as a draw from today's table, where they are the `drawn` ones."""
        present = rows_now >= 0
        exposure = np.zeros(len(drawn))
        exposure[rows_now[present]] = audit.exposure_after(self.rates, self.eligible, count)[
            present
        ]
        eligible = np.zeros(len(drawn), bool)
        eligible[rows_now[present & self.eligible]] = True
        return audit.Draw(exposure, eligible, drawn)
