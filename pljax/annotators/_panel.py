"""The account of a panel of voters or rules: of the whole, and of each member."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from pljax.annotators._agreement import krippendorff_alpha, panel_worth
from pljax.annotators._source import Account, VoterRecord
from pljax.audit import proportion_interval, weighted_proportion
from pljax.tables import Annotations, Checks

_FEWEST_TO_JUDGE = 20  # votes, before a voter is said to guess
_FEWEST_CONFUSIONS = 2


class _Confusions(NamedTuple):
    """The filled cells of one voter's table of votes against labels."""

    vote: np.ndarray
    label: np.ndarray
    rows: np.ndarray

    @property
    def agreement(self) -> float:
        return float(self.rows[self.vote == self.label].sum() / self.rows.sum())

    def like_guessing(self, classes: int) -> bool:
        """Whether the agreement is that of chance, within two deviations."""
        votes = self.rows.sum()
        named = np.bincount(self.vote, self.rows, classes)
        by_chance = named @ np.bincount(self.label, self.rows, classes) / votes**2
        margin = 2 * np.sqrt(max(by_chance * (1 - by_chance), 0) / votes)
        return bool(votes >= _FEWEST_TO_JUDGE and abs(self.agreement - by_chance) <= margin)

    def commonest(self, classes: list[str]) -> str:
        mistakes = np.where(self.vote == self.label, 0, self.rows)
        if mistakes.max() < _FEWEST_CONFUSIONS:
            return ""
        worst = mistakes.argmax()
        return f"{classes[self.vote[worst]]} for {classes[self.label[worst]]}"


def _confusions(annotations: Annotations, labels: np.ndarray) -> dict[int, _Confusions]:
    """For each voter who has voted."""
    classes = len(annotations.classes)
    votes = annotations.votes
    places = (votes.voter, votes.label * classes + labels[votes.row])
    tables = scipy.sparse.csr_array((votes.weight, places))
    confusions = {}
    for voter in np.unique(votes.voter):
        own = slice(tables.indptr[voter], tables.indptr[voter + 1])
        vote, label = np.divmod(tables.indices[own], classes)
        confusions[voter] = _Confusions(vote, label, tables.data[own])
    return confusions


def _voter_records(
    annotations: Annotations, labels: np.ndarray, weights: np.ndarray, may_guess: bool
) -> list[VoterRecord]:
    """`labels` are the resolved ones. The rows that have `weights` are a checked sample."""
    if not annotations.voters:
        return []
    votes = annotations.votes

    def by_voter(values: np.ndarray) -> np.ndarray:
        return np.bincount(votes.voter, votes.weight * values, len(annotations.voters))

    weight = weights[votes.row]
    checked = by_voter(weight > 0)
    right = by_voter(weight * (votes.label == labels[votes.row]))
    total = by_voter(weight)
    squares = by_voter(weight**2)

    records = []
    for index, confusions in _confusions(annotations, labels).items():
        accuracy: float | None = confusions.agreement
        low = high = None
        if weights.any():
            hits, trials = weighted_proportion(right[index], total[index], squares[index])
            accuracy = hits / trials if trials else None
            low, high = proportion_interval(hits, trials)
        record = VoterRecord(
            voter=annotations.voters[index],
            votes=round(confusions.rows.sum()),
            accuracy=accuracy,
            guesses=may_guess and confusions.like_guessing(len(annotations.classes)),
            confusion=confusions.commonest(annotations.classes),
            accuracy_low=low,
            accuracy_high=high,
            agreement=confusions.agreement,
            checked_votes=round(checked[index]),
        )
        records.append(record)
    return records


def account_of_panel(
    annotations: Annotations, probabilities: np.ndarray, checks: Checks, *, may_guess: bool
) -> Account:
    """Checks measure where there are any. Otherwise the resolved labels stand for the truth."""
    counts = annotations.counts
    voted = annotations.candidates.any(1)
    sample = checks.sample & voted
    judged = sample if sample.any() else voted
    weights = checks.weight * sample

    unnamed = (probabilities * ~annotations.candidates).sum(1)
    misses, trials = weighted_proportion(weights @ unnamed, weights.sum(), weights @ weights)
    figures: dict[str, object] = {
        "noise_rate": float(np.average(unnamed[judged], weights=checks.weight[judged])),
        "noise_rate_interval": list(proportion_interval(misses, trials)),
    }
    labels = probabilities.argmax(1)
    if annotations.kind != "shares":  # the number of votes behind them is not known
        figures["agreement"] = krippendorff_alpha(counts)
        if worth := panel_worth(counts[judged], labels[judged], checks.weight[judged]):
            figures["votes_per_row"] = worth.votes
            figures["independent_voters"] = worth.independent_votes
            figures["independent_voters_measured"] = bool(sample.any())
    return Account(figures, _voter_records(annotations, labels, weights, may_guess))
