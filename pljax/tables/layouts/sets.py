"""Candidate sets: names in one or more columns, or one column of ticks for each class."""

import numpy as np

from pljax._limits import check_mask_size
from pljax.tables._annotations import Annotations
from pljax.tables._cells import in_order
from pljax.tables._sheet import Sheet
from pljax.tables._values import MISSING
from pljax.tables.layouts import names

_ON = ("1", "+1", "1.0", "1,0", "true", "yes", "y", "x")
_OFF = ("", "0", "-1", "0.0", "0,0", "-1.0", "false", "no", "n")


def is_ticks(sheet: Sheet, name: str) -> bool:
    """Nearly all cells: a slip should be named later, not change what the column is."""
    slips = MISSING if names.CLASS_PREFIX.match(name) else ()
    return bool(sheet.sample(name).str.lower().isin([*_ON, *_OFF, *slips]).mean() >= 0.95)


def _from_ticks(sheet: Sheet, columns: list[str]) -> Annotations:
    check_mask_size(len(sheet.lines), len(columns))
    column_of, ticks = dict(zip(names.without_affix(columns), columns, strict=True)), []
    for name in map(column_of.__getitem__, in_order(column_of)):
        text = sheet.text(name).str.lower()
        if (wrong := ~text.isin(_ON + _OFF).to_numpy(bool)).any():
            raise sheet.fault(name, wrong, "is not 0 or 1. Mend the cell.")
        ticks.append(text.isin(_ON).to_numpy(bool))
    return Annotations("sets", in_order(column_of), np.stack(ticks, 1))


def read(sheet: Sheet, columns: list[str]) -> Annotations:
    if len(columns) > 1 and all(is_ticks(sheet, name) for name in columns):
        return _from_ticks(sheet, columns)
    named = names.read(sheet, columns)
    mask = np.zeros((len(sheet.lines), len(named.classes)), bool)
    for codes in named.codes:
        mask |= named.masks[codes]
    return Annotations("sets", named.classes, mask)
