"""One row for each vote: an example's id, a voter and a label."""

import numpy as np
import pandas as pd

from pljax.tables._annotations import Annotations
from pljax.tables._sheet import Sheet
from pljax.tables.layouts import names


def examples(sheet: Sheet, item: str) -> np.ndarray:
    """Each row's example, numbered as they first appear."""
    if (blank := (sheet.text(item) == "").to_numpy(bool)).any():
        raise sheet.fault(item, blank, "names no example. Give every vote its example's id.")
    return pd.factorize(sheet.text(item))[0]


def read(sheet: Sheet, columns: list[str]) -> Annotations:
    """`columns` are the label's, the example's and, if there is one, the voter's."""
    named, row = names.read(sheet, columns[:1], names.SKIPS), examples(sheet, columns[1])
    voter, voters = np.zeros_like(row), None
    if columns[2:]:
        cast = named.masks.sum(1)[named.codes[0]] > 0
        voter[cast], distinct = pd.factorize(sheet.text(columns[2])[cast])
        voters = list(distinct)
    votes = named.votes(row, voter)
    mask = names.union(votes, row.max() + 1, len(named.classes))
    return Annotations("long", named.classes, mask, votes, voters)
