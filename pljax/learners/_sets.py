"""The noise model of candidate sets: how often they miss the truth, and who keeps whose company."""

import dataclasses
import functools

import numpy as np
from scipy.special import xlogy

from pljax.learners._base import IMPOSSIBLE, Judge, evidence, softmax

_CLEARLY_BETTER = 10.0  # nats
_SUREST_SHARE, _BINS = 0.6, 12
_HALF_CHI_SQUARE = 1.92  # for 95%
_BELOW_CHANCE = 0.6


def _plateau(outside: np.ndarray) -> tuple[float, float, float]:
    """Where a rising curve ``ε + c·u^γ`` of misses starts, and its 95% interval. Surest first."""
    bins = np.array_split(outside, min(_BINS, len(outside)))
    misses, sizes = np.array([each.sum() for each in bins]), np.array(list(map(len, bins)))
    floors, rises, powers = np.arange(0, 0.9, 0.0025), np.linspace(0, 1, 41) ** 2, [1, 2, 3, 6]
    rank = (np.arange(len(bins)) + 0.5) / len(bins)
    shapes = np.concatenate([np.outer(rises, rank**power) for power in powers])
    rates = (floors[:, None, None] + shapes).clip(0, 1)
    fit = (xlogy(misses, rates) + xlogy(sizes - misses, 1 - rates)).sum(-1)
    plausible = floors[fit.max(1) >= fit.max() - _HALF_CHI_SQUARE]
    weights = np.exp(fit - fit.max()).sum(1)
    return float(plausible[0]), float(floors @ weights / weights.sum()), float(plausible[-1])


@dataclasses.dataclass(frozen=True, eq=False)
class Sets:
    """A label is sometimes wrong to begin with, and other classes join it.

    Attributes:
      candidates: bool ``[rows, k]``.
      miss_rate: the share of sets that miss the truth. Small sets do so more often.
      fixed: the user has given that rate.
      interval: for the rate. It starts at 0 where the data only bound it.
      evenness: 0 if a set says nothing about its members beyond their frequencies, as with a parent
        category. 1 if its members are alike however frequent, as with all the objects in a picture.
    """

    candidates: np.ndarray
    miss_rate: float = 0.0
    fixed: bool = False
    interval: tuple[float, float] = (0.0, 1.0)
    evenness: float = 0.0

    @functools.cached_property
    def _proper(self) -> np.ndarray:
        return self.candidates[self.candidates.any(1) & ~self.candidates.all(1)].astype(np.float32)

    def _shares(self, odds: np.ndarray) -> np.ndarray:
        """The classes' shares, if each set is split by these odds."""
        odds = odds.astype(np.float32)
        return (
            odds * ((1 / (self._proper @ odds)) @ self._proper) / max(len(self._proper), 1) + 1e-6
        )

    def parameters(self) -> dict[str, np.ndarray]:
        shares = np.ones(self.candidates.shape[1])
        for _ in range(50):
            shares = self._shares(shares)
        odds = shares ** (1 - self.evenness)
        room = (1 - self._proper).sum(1).mean() if len(self._proper) else 1
        return {"odds": odds, "shares": self._shares(odds), "miss": np.array(self.miss_rate / room)}

    @staticmethod
    def of_new(
        candidates: np.ndarray, odds: np.ndarray, shares: np.ndarray, miss: np.ndarray
    ) -> np.ndarray:
        """``P(S | y) ∝ odds_y / (shares_y Σ_{j∈S} odds_j)`` for y in S, times a hit's chance."""
        inside, outside = candidates.sum(1, keepdims=True), (~candidates).sum(1, keepdims=True)
        rate = (miss * outside).clip(0, 0.99)
        chance = np.where(candidates, 1 - rate, rate * inside / outside.clip(1))
        chance *= odds / shares / (candidates @ odds).clip(1e-12)[:, None]
        logs = np.log(chance, np.full(chance.shape, IMPOSSIBLE), where=chance > 0)
        return np.where((inside > 0) & (outside > 0), logs, 0)

    @functools.cached_property
    def log_likelihood(self) -> np.ndarray:
        return self.of_new(self.candidates, **self.parameters())

    def estimate(self, judge: Judge) -> tuple["Sets", bool]:
        @functools.cache
        def judged(model: Sets) -> tuple[float, np.ndarray, np.ndarray]:
            logits, rows = judge(model.log_likelihood)
            return evidence(logits, model.log_likelihood[rows]).sum(), logits, self.candidates[rows]

        models = [dataclasses.replace(self, evenness=each) for each in (0.0, 0.5, 1.0)]
        best = max(
            models, key=lambda model: judged(model)[0] - _CLEARLY_BETTER * (model.evenness > 0)
        )
        if self.fixed:
            return dataclasses.replace(best, interval=(self.miss_rate, self.miss_rate)), False

        # Noise does not depend on the features, so the surest rows have as much of it as the rest.
        clean, logits, sets = judged(best)
        surest = np.argsort(-softmax(logits).max(1))[: max(1, round(_SUREST_SHARE * len(sets)))]
        low, rate, high = _plateau(~sets[surest, logits[surest].argmax(1)])
        by_chance = 1 - sets.mean(0).max()
        # Weak features give a plateau too, but near chance, and the sets do not bear it out.
        noisy = low > 0.01 and rate < _BELOW_CHANCE * by_chance
        if noisy and judged(dataclasses.replace(best, miss_rate=low))[0] > clean:
            rate = float(np.clip(rate, low, high))
            return dataclasses.replace(best, miss_rate=rate, interval=(low, high)), True
        return dataclasses.replace(best, interval=(0.0, high)), False
