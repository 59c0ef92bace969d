"""Candidate sets: a label is sometimes wrong to begin with, and other classes join it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from pljax.annotators import _miss_rate
from pljax.annotators._miss_rate import MissRate
from pljax.annotators._source import Account, Belief, Opinions, Trust
from pljax.annotators._tempering import Tempering
from pljax.audit import Interval
from pljax.pooling import IMPOSSIBLE, Pool, fit_pool, log_evidence, log_softmax
from pljax.tables import Annotations, Checks

_EVENNESS = (0.0, 0.5, 1.0)
_CLEARLY_BETTER = 10.0  # nats, before an evenness above 0 is believed
_LEAST_NOISE = 0.01  # the miss rate that the features must show for sure
_BELOW_CHANCE = 0.6  # weak features give a plateau too, but near the miss rate of chance
_ROUNDS = 50
_LEEWAY = 0.25  # on real data, sets stray far less than votes from what they lead one to expect
_UNKNOWN = MissRate(0.0, Interval(0.0, 1.0), "none")


def _class_shares(sets: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The classes' shares, if each set is split by these odds."""
    odds = odds.astype(np.float32)
    return odds * ((1 / (sets @ odds)) @ sets) / max(len(sets), 1) + 1e-6


class _Score(NamedTuple):
    log_evidence: float
    logits: np.ndarray


class Sets(NamedTuple):
    """The model of sets. For y in S, ``P(S | y) ∝ odds_y / (shares_y Σ_{j∈S} odds_j)``.

    Attributes:
      odds: by which a set is split among its members.
      shares: of the classes, under those odds.
      miss_per_class: the chance that the truth is a given class outside the set. So small sets
        miss more often.
      miss_rate: over all sets.
    """

    odds: np.ndarray
    shares: np.ndarray
    miss_per_class: float
    miss_rate: MissRate

    @classmethod
    def of(cls, candidates: np.ndarray, miss_rate: MissRate, evenness: float) -> Self:
        """The model under which these sets arise.

        `evenness` is 0 if a set says nothing about its members beyond their frequencies, as with a
        parent category. It is 1 if they are alike however frequent, as with the objects in a
        picture.
        """
        proper = candidates[candidates.any(1) & ~candidates.all(1)].astype(np.float32)
        shares = np.ones(candidates.shape[1])
        for _ in range(_ROUNDS):
            shares = _class_shares(proper, shares)
        # A class that no set names has no share, and any larger odds would make it the likeliest.
        odds = np.where(proper.any(0), shares ** (1 - evenness), shares)
        outside = (1 - proper).sum(1).mean() if len(proper) else 1
        return cls(odds, _class_shares(proper, odds), float(miss_rate.rate / outside), miss_rate)

    @classmethod
    def start(cls, annotations: Annotations, miss_rate: float | None) -> Self:
        if miss_rate is None:
            return cls.of(annotations.candidates, _UNKNOWN, 0.0)
        given = MissRate(miss_rate, Interval(miss_rate, miss_rate), "user")
        return cls.of(annotations.candidates, given, 0.0)

    def log_likelihood(self, annotations: Annotations) -> np.ndarray:
        candidates = annotations.candidates
        inside = candidates.sum(1, keepdims=True)
        outside = candidates.shape[1] - inside
        miss = (self.miss_per_class * outside).clip(0, 0.99)
        chance = np.where(candidates, 1 - miss, miss * inside / outside.clip(1))
        chance *= self.odds / self.shares / (candidates @ self.odds).clip(1e-12)[:, None]
        logs = np.log(chance, np.full(chance.shape, IMPOSSIBLE), where=chance > 0)
        return np.where((inside > 0) & (outside > 0), logs, 0)

    def update(self, annotations: Annotations, belief: Belief, checks: Checks) -> Self:
        candidates = annotations.candidates
        rows = np.flatnonzero(belief.held_out & candidates.any(1) & ~candidates.all(1))
        held_out = annotations.take(rows)
        logits = belief.logits[rows]
        is_given = self.miss_rate.basis == "user"
        miss_rate = self.miss_rate if is_given else _UNKNOWN

        evenness = 0.0
        if len(rows):
            evenness = self._best_evenness(candidates, miss_rate, held_out, logits)
        if is_given:
            return self.of(candidates, miss_rate, evenness)

        if len(rows):
            miss_rate = self._miss_rate_by_features(candidates, evenness, held_out, logits)
        if len(rows) and not miss_rate.rate and belief.others.any():
            conflict = _miss_rate.from_predictions(belief.others[rows], held_out.candidates)
            if conflict.interval.low > _LEAST_NOISE:
                # Voters who share a mistake would look the same, so only checks can say.
                miss_rate = MissRate(0.0, Interval(0.0, conflict.interval.high), "conflict")
        miss_rate = _miss_rate.with_checks(miss_rate, candidates, checks)
        return self.of(candidates, miss_rate, evenness)

    @classmethod
    def _best_evenness(
        cls, candidates: np.ndarray, miss_rate: MissRate, held_out: Annotations, logits: np.ndarray
    ) -> float:
        def merit(evenness: float) -> float:
            score = cls.of(candidates, miss_rate, evenness)._score(held_out, logits)
            return score.log_evidence - (_CLEARLY_BETTER if evenness else 0)

        return max(_EVENNESS, key=merit)

    @classmethod
    def _miss_rate_by_features(
        cls, candidates: np.ndarray, evenness: float, held_out: Annotations, logits: np.ndarray
    ) -> MissRate:
        """Noise is believed only if it is surely there, and makes the sets more probable."""
        clean = cls.of(candidates, _UNKNOWN, evenness)._score(held_out, logits)
        estimate = _miss_rate.from_predictions(clean.logits, held_out.candidates)
        by_chance = 1 - held_out.candidates.mean(0).max()
        if estimate.rate >= _BELOW_CHANCE * by_chance:
            return _UNKNOWN
        least = estimate._replace(rate=estimate.interval.low)
        if least.rate > _LEAST_NOISE:
            noisy = cls.of(candidates, least, evenness)._score(held_out, logits)
            if noisy.log_evidence > clean.log_evidence:
                return estimate
        return MissRate(0.0, Interval(0.0, estimate.interval.high), "none")

    def _score(self, annotations: Annotations, logits: np.ndarray) -> _Score:
        """How probable the sets are under this model, with the logits scaled to suit it best."""
        log_likelihood = self.log_likelihood(annotations)
        as_they_are = Pool(np.ones(1), np.zeros(logits.shape[1]))
        pool = fit_pool(logits[None], log_likelihood, np.ones(len(logits)), as_they_are)
        suited = pool.logits(logits[None])
        return _Score(float(log_evidence(suited, log_likelihood).sum()), suited)

    def opinions(self, annotations: Annotations, logits: np.ndarray) -> Opinions:
        log_posterior = log_softmax(logits + self.log_likelihood(annotations))
        log_posterior[~annotations.candidates.any(1)] = 0
        return Opinions.of(log_posterior)

    def trust(
        self, annotations: Annotations, prior: np.ndarray, informative: bool, tempering: Tempering
    ) -> Trust:
        return Trust(np.ones(1), tempering.set_margins, _LEEWAY, tempered=False)

    def account(
        self, annotations: Annotations, probabilities: np.ndarray, checks: Checks
    ) -> Account:
        candidates = annotations.candidates
        inside = candidates[np.arange(len(candidates)), probabilities.argmax(1)]
        figures = {
            "labels_outside_their_set": int((candidates.any(1) & ~inside & ~checks.checked).sum()),
            "noise_rate": self.miss_rate.rate,
            "noise_rate_interval": list(self.miss_rate.interval),
            "noise_rate_basis": self.miss_rate.basis,
        }
        return Account(figures, [])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "odds": self.odds,
            "shares": self.shares,
            "miss": np.array(self.miss_per_class),
            "miss-rate": np.array([self.miss_rate.rate, *self.miss_rate.interval]),
            "miss-rate-basis": np.array(self.miss_rate.basis),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        rate, low, high = arrays["miss-rate"].tolist()
        miss_rate = MissRate(rate, Interval(low, high), str(arrays["miss-rate-basis"]))
        return cls(arrays["odds"], arrays["shares"], float(arrays["miss"]), miss_rate)
