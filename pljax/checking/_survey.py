"""Puts the answers and the rounds together: which checks are a sample, and of which rows."""

import warnings
from typing import NamedTuple

import numpy as np

from pljax import audit
from pljax.checking._adoption import adopt_tagged, adopt_untagged
from pljax.checking._answers import UNCLEAR
from pljax.checking._columns import RANDOM, UNSURE
from pljax.checking._ledger import Ledger
from pljax.checking._reading import Answers
from pljax.checking._rounds import Round, Tag
from pljax.errors import InputWarning
from pljax.tables import Checks


class Survey(NamedTuple):
    """The state of the checking. The arrays have one entry for each row.

    Attributes:
      tags: those of the `answers`, with one for each row of a sample that lacked it.
      unclear: the person could not tell, or has passed over a random row. It may be wrong.
      skipped: the rows that were passed over.
      unbegun: the last round, if nobody has answered a row of it.
    """

    answers: Answers
    ledger: Ledger
    tags: np.ndarray
    checks: Checks
    sample: audit.Sample
    unclear: np.ndarray
    skipped: np.ndarray
    unbegun: Round | None

    @property
    def next_number(self) -> int:
        return _next_number(self.ledger, self.tags)


def _parsed(tags: np.ndarray) -> dict[int, Tag]:
    by_row = {row: Tag.parse(tags[row]) for row in np.flatnonzero(tags != "").tolist()}
    return {row: tag for row, tag in by_row.items() if tag is not None}


def _next_number(ledger: Ledger, tags: np.ndarray) -> int:
    numbers = [each.number for each in ledger.rounds]
    numbers += [tag.number for tag in _parsed(tags).values()]
    return max(numbers, default=0) + 1


def _offered_tags(ledger: Ledger, answers: Answers) -> dict[int, str]:
    """By row, its tag in the latest round that has offered it."""
    tags: dict[int, str] = {}
    for each in ledger.rounds:
        rows = each.rows_now(answers.columns, answers.ids_hold)[each.rows]
        tags |= {row: each.tag(place) for place, row in enumerate(rows, start=1)}
    return tags


def _with_every_sample(answers: Answers, ledger: Ledger) -> tuple[Ledger, np.ndarray]:
    """The ledger with a round for each sample that it lacks, and the tags that say which."""
    tags = answers.tags.copy()
    known = {each.name for each in ledger.rounds}
    ledger = ledger.with_rounds(adopt_tagged(answers, _parsed(tags), known))

    untagged = np.flatnonzero((answers.reasons == RANDOM) & (tags == ""))
    if not len(untagged):
        return ledger, tags
    offered = _offered_tags(ledger, answers)
    if offered.keys() >= set(untagged):  # the column was dropped from to-check.csv
        tags[untagged] = [offered[row] for row in untagged.tolist()]
        return ledger, tags

    rows = np.concatenate([np.flatnonzero(answers.passed_over & ~answers.answered), untagged])
    if (new := adopt_untagged(answers, rows, _next_number(ledger, tags))) is None:
        return ledger, tags
    tags[new.rows] = [new.tag(place) for place in range(1, len(new.rows) + 1)]
    return ledger.with_rounds([new]), tags


def survey(answers: Answers, ledger: Ledger) -> Survey:
    """A round counts as far as it is answered. Its later rows are as if never drawn."""
    ledger, tags = _with_every_sample(answers, ledger)
    parsed = _parsed(tags)
    draws = []
    for each in ledger.rounds:
        by_place = {
            tag.place: row
            for row, tag in parsed.items()
            if tag.name == each.name and tag.place is not None and tag.place <= len(each.rows)
        }
        if not by_place:
            continue
        rows_now = each.rows_now(answers.columns, answers.ids_hold)
        drawn = np.zeros(len(tags), bool)
        for place, row in enumerate(rows_now[each.rows[: max(by_place)]], start=1):
            if (row := by_place.get(place, row)) >= 0:
                drawn[row] = True
                tags[row] = tags[row] or each.tag(place)
        draws.append(each.as_drawn(rows_now, drawn, max(by_place)))

    sample = audit.Sample.of(draws, ~answers.answered)
    skipped = sample.drawn & ~answers.answered
    if skipped.any():
        message = (
            f"{skipped.sum():,} random rows were passed over. They count as wrong until they are "
            "answered, so to-check.csv has them again."
        )
        warnings.warn(message, InputWarning, stacklevel=1)

    checked = answers.labels >= 0
    random = checked & sample.drawn
    checks = Checks(
        labels=np.where(checked, answers.labels, -1),
        random=random,
        unsure=checked & ~random & np.isin(answers.reasons, [RANDOM, UNSURE]),
        weight=np.divide(1, sample.chance, out=np.ones(len(tags)), where=random),
    )
    begun = {tag.name for tag in parsed.values()}
    unbegun = next((each for each in ledger.rounds[-1:] if each.name not in begun), None)
    unclear = skipped | (answers.labels == UNCLEAR)
    return Survey(answers, ledger, tags, checks, sample, unclear, skipped, unbegun)
