"""One row for each vote: an example's id, a voter and a label."""

import numpy as np
import pandas as pd

from pljax.tables._annotations import Annotations
from pljax.tables._sheet import Sheet, simplified
from pljax.tables.layouts import names, rules


def examples(sheet: Sheet, item: str) -> np.ndarray:
    """Each row's example, numbered as they first appear."""
    if (blank := (sheet.text(item) == "").to_numpy(bool)).any():
        raise sheet.fault(item, blank, "names no example. Give every vote its example's id.")
    return pd.factorize(sheet.text(item))[0]


def _all_rules(sheet: Sheet, voter_column: str) -> bool:
    voters = sheet.text(voter_column).unique()
    return all(rules.NAME.fullmatch(simplified(name)) for name in voters)


def read(sheet: Sheet, columns: list[str]) -> Annotations:
    """`columns` are the label's, the example's and, if there is one, the voter's."""
    label_column, example_column, *voter_column = columns
    skips = names.SKIPS
    if voter_column and _all_rules(sheet, voter_column[0]):
        skips = skips.union(rules.ABSTENTIONS)
    named = names.read(sheet, [label_column], skips)
    row = examples(sheet, example_column)

    voter = np.zeros_like(row)
    voters = []
    if voter_column:
        cast = named.masks.sum(1)[named.codes[0]] > 0
        voter[cast], distinct = pd.factorize(sheet.text(voter_column[0])[cast])
        voters = list(distinct)
    votes = named.votes(row, voter)
    candidates = votes.union(row.max() + 1, len(named.classes))
    return Annotations("voters", named.classes, candidates, votes, voters)
