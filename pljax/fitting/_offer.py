"""The rows that ``to-check.csv`` offers next."""

import dataclasses
from typing import NamedTuple

import numpy as np

from pljax import audit
from pljax.checking import Round, Survey
from pljax.errors import InputError

_RANDOM_ROWS = 100
_UNSURE_ROWS = 50
_MOST_ROWS = 10_000


@dataclasses.dataclass(frozen=True)
class Goal:
    """What the user asks of the checking.

    Attributes:
      accuracy: that the accepted labels must have.
      checks: how many random rows to offer; None for the usual number.
      even: all rows must have the same chance, since no folder will keep the chances.
    """

    accuracy: float = 0.95
    checks: int | None = None
    even: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.accuracy, int | float) or not 0 < self.accuracy < 1:
            raise InputError(f"--accept must be a share such as 0.95, not {self.accuracy!r}.")
        if self.checks is not None and self.checks not in range(_MOST_ROWS + 1):
            raise InputError(
                f"--checks must be a number of rows from 0 to {_MOST_ROWS:,}, not {self.checks!r}."
            )

    def random_rows(self, eligible: int, useful: bool) -> int:
        if self.checks is not None:
            return min(int(self.checks), eligible)
        return min(_RANDOM_ROWS, eligible // 2) if useful else 0


class Offer(NamedTuple):
    """The rows to check, in their order.

    Attributes:
      random: bool, for each of them. The others are unsure ones.
      tags: for the column ``draw``.
      round: the new random rows', if there are any.
    """

    rows: np.ndarray
    random: np.ndarray
    tags: list[str]
    round: Round | None


def next_round(
    survey: Survey, eligible: np.ndarray, priority: np.ndarray, count: int, even: bool, seed: int
) -> Round | None:
    """A round that nobody has begun stays on offer, since its page may be open somewhere."""
    if not count:
        return None
    own = survey.answers.columns
    if (last := survey.unbegun) is not None and len(last.rows) == count:
        same_table = np.array_equal(last.fingerprints, own.fingerprints)
        if same_table and np.array_equal(last.eligible, eligible):
            return last
    rates = (
        priority > 0 if even else audit.top_up(survey.sample.exposure, priority, eligible, count)
    )
    random = np.random.default_rng([seed, survey.next_number])
    rows = audit.draw_rows(rates * eligible, count, random)
    return Round.of(own, survey.next_number, rates, eligible, rows)


def offer(
    survey: Survey,
    new: Round | None,
    least_sure: np.ndarray,
    probabilities: np.ndarray,
    doubtful: np.ndarray,
) -> Offer:
    """The random rows that were passed over, then the new ones, then some of the `least_sure`."""
    skipped = np.flatnonzero(survey.skipped)
    drawn = skipped[:0] if new is None else new.rows
    ranked = least_sure[~np.isin(least_sure, drawn)]
    unsure = audit.pick_unsure_rows(ranked, probabilities, doubtful, _UNSURE_ROWS)

    tags = survey.tags[skipped].tolist()
    if new is None:
        tags += [""] * len(unsure)
    else:
        tags += [new.tag(place) for place in range(1, len(drawn) + 1)]
        tags += [new.tag(place, unsure=True) for place in range(1, len(unsure) + 1)]
    rows = np.concatenate([skipped, drawn, unsure])
    return Offer(rows, np.arange(len(rows)) < len(skipped) + len(drawn), tags, new)
