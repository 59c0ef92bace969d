"""What people or rules have said about the rows."""

import dataclasses
from typing import NamedTuple

import numpy as np


class Votes(NamedTuple):
    """One entry for each class that a voter names for a row. One vote's weights add up to 1.

    Counts have no voters' names. They are all voter 0, with their number as the weight.
    """

    row: np.ndarray
    voter: np.ndarray
    label: np.ndarray
    weight: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Annotations:
    """Attributes:
    layout: how they were written: "sets", "raters", "counts", "long" or "rules".
    candidates: bool ``[rows, k]``; for votes, their union. A row without any is empty.
    votes: None for sets.
    voters: their names, or None for sets and counts.
    """

    layout: str
    classes: list[str]
    candidates: np.ndarray
    votes: Votes | None = None
    voters: list[str] | None = None

    @classmethod
    def of_counts(cls, classes: list[str], counts: np.ndarray) -> "Annotations":
        row, label = np.nonzero(counts)
        votes = Votes(row, np.zeros_like(row), label, counts[row, label].astype(float))
        return cls("counts", classes, counts > 0, votes)

    def over(self, classes: list[str]) -> "Annotations":
        """With other classes, matched by name. What names none of them is dropped."""
        place = {name.casefold(): index for index, name in enumerate(classes)}
        place |= {name: index for index, name in enumerate(classes)}
        moved = np.array([place.get(n, place.get(n.casefold(), -1)) for n in self.classes], int)
        mask, (row, label) = (
            np.zeros((len(self.candidates), len(classes) + 1), bool),
            self.candidates.nonzero(),
        )
        mask[row, moved[label]] = True
        votes = self.votes and self.votes._replace(label=moved[self.votes.label])
        votes = votes and Votes(*(each[votes.label >= 0] for each in votes))
        return dataclasses.replace(self, classes=classes, candidates=mask[:, :-1], votes=votes)
