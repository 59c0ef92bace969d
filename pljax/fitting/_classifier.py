"""All that is needed to label new rows."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from pljax._progress import Progress, silent
from pljax.errors import InputError
from pljax.features import Extractor
from pljax.learners import Sets, Voters, ballots, softmax
from pljax.tables import Annotations, Votes

_MOST_COUNTED, _VOTES_IN_SHARES = 10, 5


class Calibration(NamedTuple):
    """Held-out rows behind prediction sets. `checked` is one-hot on a verified random sample."""

    logits: np.ndarray
    candidates: np.ndarray
    posterior: np.ndarray
    checked: np.ndarray


def ballots_of(said: Annotations, voter: np.ndarray, voters: int) -> Any:
    """Counts weigh as ten votes at most, since a crowd shares its mistakes; shares as five."""
    assert said.votes is not None
    row, _, label, weight = said.votes
    if said.layout == "counts" and len(row):
        totals = np.bincount(row, weight)[row]
        shares = (weight % 1).any() or np.abs(totals - 100).max() < 2
        weight = (
            weight / totals * (_VOTES_IN_SHARES if shares else np.minimum(totals, _MOST_COUNTED))
        )
    return ballots(Votes(row, voter, label, weight), said.candidates.shape, voters)


@dataclasses.dataclass(eq=False)
class Classifier:
    """Attributes:
    model: anything with ``logits(inputs)``.
    reading: how a file becomes features and annotations; see `Table.reading`.
    noise: the noise model's parameters, and `voters` the names that they belong to.
    sharpness: a factor on the logits, from verified rows.
    """

    classes: list[str]
    extractor: Extractor
    model: Any
    calibration: Calibration
    reading: dict[str, Any] = dataclasses.field(default_factory=dict)
    noise: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    voters: list[str] | None = None
    sharpness: float = 1.0

    def logits(self, features: Any, progress: Progress = silent) -> np.ndarray:
        """Before `sharpness`."""
        return self.model.logits(self.extractor(features, progress))

    def posterior(self, logits: np.ndarray, said: Annotations) -> np.ndarray:
        """Given new rows' own annotations too."""
        if "weights" not in self.noise or said.votes is None:
            plain = {"odds": np.ones(len(self.classes)), "shares": np.ones(1), "miss": np.zeros(1)}
            parameters = self.noise if "odds" in self.noise else plain
            return softmax(self.sharpness * logits + Sets.of_new(said.candidates, **parameters))
        known, k = (
            {name: index for index, name in enumerate(self.voters or [""])},
            len(self.classes),
        )
        voter = np.array([known.get(name, len(known)) for name in said.voters or [""]])
        cast = ballots_of(said, voter[said.votes.voter], len(known) + 1)
        return softmax(self.sharpness * logits + Voters.of_new(cast, k, self.noise["weights"]))

    def sets(self, logits: np.ndarray, coverage: float, tight: bool) -> np.ndarray:
        """Bool ``[rows, k]``. The verified rows judge the scores, so `sharpness` has no part."""
        from pljax import metrics

        held_out, candidates, posterior, checked = self.calibration
        if not len(held_out):
            raise InputError("Sets need held-out rows. Fit on more, or raise validation_fraction.")
        truths = checked if checked.any() and not tight else candidates
        weights = posterior if tight else None
        threshold = metrics.conformal_threshold(
            held_out, truths, coverage=coverage, weights=weights
        )
        return np.asarray(metrics.prediction_sets(logits, threshold))
