"""Random samples that grow in rounds, and in which rows have unequal chances.

A row's chance is kept as its exposure, ``-log(1 - chance)``, since exposures add up over rounds.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import scipy

_LOG_SCALES = (-40.0, 40.0)  # between which any exposure's scale lies


class Draw(NamedTuple):
    """One round. Each field has one entry for each row.

    Attributes:
      exposure: the row's. For one that was not eligible, that which it would have had.
      eligible: it could be drawn.
      drawn: it was.
    """

    exposure: np.ndarray
    eligible: np.ndarray
    drawn: np.ndarray


class Sample(NamedTuple):
    """All rounds together. Each field has one entry for each row.

    Attributes:
      exposure: in all rounds. For a row that is not open, that which it would have had.
      survived: its exposure in the rounds that passed it over.
      drawn_with: its exposure in the round that drew it, or 0.
      open: it is neither drawn, nor known in another way.
    """

    exposure: np.ndarray
    survived: np.ndarray
    drawn_with: np.ndarray
    open: np.ndarray

    @classmethod
    def of(cls, draws: Iterable[Draw], unknown: np.ndarray) -> Self:
        """The `draws` are in their order. `unknown` are the rows that nobody has checked."""
        exposure, survived, drawn_with = np.zeros((3, len(unknown)))
        for draw in draws:
            waiting = draw.eligible & (drawn_with == 0)
            exposure += draw.exposure
            survived += draw.exposure * (waiting & ~draw.drawn)
            drawn_with += draw.exposure * (waiting & draw.drawn)
        is_open = unknown & (drawn_with == 0)
        return cls(np.where(is_open, survived, exposure), survived, drawn_with, is_open)

    def with_drawn(self, rows: np.ndarray) -> "Sample":
        """As if these covered rows had been drawn too."""
        more = np.isin(np.arange(len(self.open)), rows)
        drawn_with = np.where(more, self.exposure, self.drawn_with)
        return Sample(self.exposure, self.survived * ~more, drawn_with, self.open & ~more)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(*(field[rows] for field in self))

    @property
    def drawn(self) -> np.ndarray:
        return self.drawn_with > 0

    @property
    def covered(self) -> np.ndarray:
        """The open rows that have had a chance. The sample says nothing about the other ones."""
        return self.open & (self.exposure > 0)

    @property
    def uncovered(self) -> np.ndarray:
        return self.open & ~self.covered

    @property
    def chance(self) -> np.ndarray:
        return -np.expm1(-self.exposure)

    @property
    def odds_against(self) -> np.ndarray:
        """How many open rows a drawn one stands for; 0 for a row without a chance."""
        odds = np.expm1(self.exposure)
        return np.divide(1, odds, out=np.zeros(len(odds)), where=odds > 0)

    @property
    def withdrawn(self) -> np.ndarray:
        """The weight with which each row that was checked otherwise is taken off an estimate.

        The drawn rows stand for such a row too, as far as it has had a chance, but it is open no
        more. The weight is 1 if it was checked after the last round, and 0 if before the first.
        """
        otherwise = ~self.open & ~self.drawn
        return otherwise * np.expm1(self.survived) * self.odds_against


def _expected_draws(exposure: np.ndarray) -> float:
    return float(-np.expm1(-exposure).sum())


def top_up(
    exposure: np.ndarray, priority: np.ndarray, eligible: np.ndarray, count: float
) -> np.ndarray:
    """The further exposure that draws `count` eligible rows, where it is lacking most.

    The total comes as near to a multiple of `priority` as it can, so new rows catch up first.
    """

    def lacking(log_scale: float) -> np.ndarray:
        return (np.exp(log_scale) * priority - exposure).clip(0)

    def surplus(log_scale: float) -> float:
        return _expected_draws(lacking(log_scale)[eligible]) - count

    count = min(count, (eligible & (priority > 0)).sum() - 0.5)
    return lacking(scipy.optimize.brentq(surplus, *_LOG_SCALES))


def draw_rows(rates: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Up to `count` rows, one after another, by their `rates`. Any first few are a sample too."""
    rows = np.flatnonzero(rates)
    waits = random.exponential(size=len(rates))[rows] / rates[rows]
    return rows[np.argsort(waits)[:count]]


def exposure_after(rates: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """That of the first `count` rows of `draw_rows`. With equal rates it is exact.

    Examples:
      >>> exposure = exposure_after(np.ones(8), np.ones(8, bool), 2)
      >>> float((1 - np.exp(-exposure[0])).round(6))
      0.25
    """
    return top_up(np.zeros(len(rates)), rates.astype(float), eligible, count)
