"""One column for each rater, who may skip a row or name several classes."""

from collections.abc import Collection

import numpy as np

from pljax.tables._annotations import Annotations
from pljax.tables._sheet import Sheet
from pljax.tables.layouts import names


def read(sheet: Sheet, columns: list[str], skips: Collection[str] = names.SKIPS) -> Annotations:
    named, rows = names.read(sheet, columns, skips), len(sheet.lines)
    votes = named.votes(np.arange(rows), np.arange(len(columns))[:, None])
    mask = votes.union(rows, len(named.classes))
    return Annotations("voters", named.classes, mask, votes, columns)
