"""Learners on outer folds, pooled under a noise model."""

import dataclasses
import itertools
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from pljax._progress import Progress
from pljax.features import Inputs
from pljax.learners._base import IMPOSSIBLE, Learner, Lesson, Model, NoiseModel, evidence
from pljax.learners._pool import Pool, fit_pool

_BLOCK = 20_000
_MOST_THREADS = 4
_NEGLIGIBLE = 0.02  # of all the weight


def _scores(model: Model, inputs: Inputs, rows: np.ndarray) -> np.ndarray:
    parts = np.array_split(rows, len(rows) // _BLOCK + 1)
    return np.concatenate([model.logits(inputs.take(part)) for part in parts], 1, dtype=np.float32)


class Ensemble(NamedTuple):
    models: dict[str, Any]
    pool: Pool

    def logits(self, inputs: Inputs) -> np.ndarray:
        rows, empty = np.arange(len(inputs)), np.zeros((0, len(inputs), len(self.pool.bias)))
        scores = [_scores(model, inputs, rows) for model in self.models.values()]
        return self.pool.logits(np.concatenate([empty, *scores]))


class Learnt(NamedTuple):
    """Attributes:
    logits: of all rows. On those that are `held_out`, neither a learner nor the pool has seen them.
    log_likelihood: the noise model's, with the verified labels.
    p_value: against the hypothesis that the features tell nothing.
    shares: each learner's part of the pool's weight.
    """

    ensemble: Ensemble
    noise: Any
    logits: np.ndarray
    log_likelihood: np.ndarray
    held_out: np.ndarray
    p_value: float
    shares: dict[str, float]


@dataclasses.dataclass(frozen=True)
class Course:
    """Attributes:
    weights: 0 for a row that does not teach.
    verified: a true label to learn from, or -1.
    folds: each row's, or -1 if it is never held out. With only one, its models are the final ones.
    groups: rows that depend on each other share a number.
    """

    learners: Mapping[str, Learner]
    inputs: Inputs
    weights: np.ndarray
    verified: np.ndarray
    folds: np.ndarray
    groups: np.ndarray
    seed: int
    progress: Progress

    def with_verified(self, log_likelihood: np.ndarray) -> np.ndarray:
        other = self.verified[:, None] != np.arange(log_likelihood.shape[1])
        return np.where(self.verified[:, None] < 0, log_likelihood, IMPOSSIBLE * other)

    def fit(self, jobs: list[tuple[str, int | None]], noise: NoiseModel, doing: str) -> list[Any]:
        """For each learner and fold, the model if it is a final one, and its held-out scores."""
        lesson = Lesson(
            self.inputs, self.with_verified(noise.log_likelihood), self.weights, self.seed
        )
        order, done = (
            np.random.default_rng(self.seed).permutation(len(self.folds)),
            itertools.count(1),
        )

        def one(name: str, fold: int | None) -> tuple[Model | None, np.ndarray | None]:
            learner, rows = (
                self.learners[name],
                order[((self.folds != fold) & (self.weights > 0))[order]],
            )
            model = learner.fit(lesson.take(np.sort(rows[: learner.most_rows])))
            scores = (
                None
                if fold is None
                else _scores(model, self.inputs, np.flatnonzero(self.folds == fold))
            )
            self.progress(next(done) / len(jobs), f"{doing}: {name}")
            return model if fold is None or not self.folds.max() else None, scores

        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            return list(pool.map(lambda job: one(*job), jobs))
        finally:
            pool.shutdown(cancel_futures=True)

    def held_out(self, noise: NoiseModel) -> tuple[np.ndarray, dict[str, Any]]:
        """``[variants, held-out rows, k]``, and with only one fold its models."""
        folds, held = range(self.folds.max() + 1), self.folds[self.folds >= 0]
        jobs: list[Any] = list(itertools.product(self.learners, folds))
        found = dict(zip(jobs, self.fit(jobs, noise, "held-out folds"), strict=True))
        count = sum(learner.variants for learner in self.learners.values())
        scores = np.empty((count, len(held), noise.log_likelihood.shape[1]), np.float32)
        for fold in folds if count else ():
            scores[:, held == fold] = np.concatenate(
                [found[name, fold][1] for name in self.learners]
            )
        return scores, {name: model for (name, _), (model, _) in found.items() if model is not None}


def _p_value(gains: np.ndarray, groups: np.ndarray) -> float:
    """A one-sided t-test that the features make held-out annotations more probable."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    if len(sums) < 3 or sums.std() < 1e-6:
        return float(len(sums) < 3 or sums.mean() < 1e-3)
    return float(
        scipy.special.stdtr(len(sums) - 1, -sums.mean() / sums.std(ddof=1) * len(sums) ** 0.5)
    )


def _cross_fitted(
    scores: np.ndarray, rest: tuple[np.ndarray, ...], parts: np.ndarray, pool: Pool | None
) -> np.ndarray:
    """Each part's logits, from a pool that was fitted to the others."""
    logits = np.empty(scores.shape[1:])
    for own in (parts == part for part in np.unique(parts)):
        others = fit_pool(scores[:, ~own], rest[0][~own], rest[1][~own], pool)
        logits[own] = others.logits(scores[:, own])
    return logits


def _learn(course: Course, noise: NoiseModel) -> Learnt:
    rows, k = np.flatnonzero(course.folds >= 0), noise.log_likelihood.shape[1]
    # The final models must learn from what the folds learnt from, or the pool does not suit them.
    (scores, models), taught, pool = course.held_out(noise), noise, None

    def judge(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal pool
        pool = fit_pool(
            scores, course.with_verified(log_likelihood)[rows], course.weights[rows], pool
        )
        return pool.logits(scores), rows

    owners = np.repeat(list(course.learners), [each.variants for each in course.learners.values()])
    logits, p_value = np.zeros((len(course.folds), k)), 1.0
    if len(rows):
        noise, again = noise.estimate(judge)
        if again and not models:
            (scores, models), taught = course.held_out(noise), noise
        judge(noise.log_likelihood)
        rest = course.with_verified(noise.log_likelihood)[rows], course.weights[rows]
        parts = course.folds[rows] if course.folds.max() else np.arange(len(rows)) % 2
        logits[rows] = _cross_fitted(scores, rest, parts, pool)
        blind = _cross_fitted(scores[:0], rest, parts, None)
        p_value = _p_value(
            evidence(logits[rows], rest[0]) - evidence(blind, rest[0]), course.groups[rows]
        )
    pool = pool or Pool(np.ones(len(owners)) / max(len(owners), 1), np.zeros(k))
    shares = {
        n: float(pool.weights[owners == n].sum() / (pool.weights.sum() or 1))
        for n in course.learners
    }
    kept = [name for name in shares if shares[name] > _NEGLIGIBLE or name in models]
    if not models:
        fitted = course.fit([(name, None) for name in kept], taught, "all rows")
        models = {name: model for name, (model, _) in zip(kept, fitted, strict=True)}
    ensemble = Ensemble(models, Pool(pool.weights[np.isin(owners, kept)], pool.bias))
    if (others := np.flatnonzero(course.folds < 0)).size:
        logits[others] = ensemble.logits(course.inputs.take(others))
    likelihood = course.with_verified(noise.log_likelihood)
    return Learnt(ensemble, noise, logits, likelihood, course.folds >= 0, p_value, shares)


def learn(course: Course, noise: NoiseModel) -> Learnt:
    _ = scipy.linalg, scipy.optimize  # the limit reaches only the libraries that are loaded
    with threadpool_limits(1):  # the folds run side by side
        return _learn(course, noise)
