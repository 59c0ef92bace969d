"""Numbers or shares of the vote: one column for each class, or ``{'cat': 3}`` in one column."""

import re

import numpy as np
import pandas as pd

from pljax._limits import check_mask_size
from pljax.tables._annotations import Annotations
from pljax.tables._cells import in_order, spellings
from pljax.tables._sheet import Sheet, tidy
from pljax.tables._values import as_numbers
from pljax.tables.layouts import names

_PAIR = (
    r"""\s*(?:'([^']*)'|"([^"]*)"|([^,;|:{}'"]+)):\s*(\d+\.?\d*|null|None)\s*(?:[,;|]|(?=\}|$))"""
)
MAPPING = re.compile(rf"(?:Counter\()?\{{(?:{_PAIR})*\}}\)?")


def _from_mappings(sheet: Sheet, name: str) -> pd.DataFrame:
    codes, cells = pd.factorize(sheet.text(name))
    if (wrong := np.array([bool(c) and not MAPPING.fullmatch(c) for c in cells])[codes]).any():
        raise sheet.fault(name, wrong, "is not like {'cat': 3, 'dog': 1}. Mend the cell.")
    found = [
        {tidy("".join(key)): float(n) for *key, n in re.findall(_PAIR, cell) if n[0].isdigit()}
        for cell in cells
    ]
    usual = spellings(dict(zip(cells, map(list, found), strict=True)), dict.fromkeys(cells, 1))
    check_mask_size(len(codes), len(set(usual.values())))
    return pd.DataFrame([{usual[key]: n for key, n in each.items()} for each in found]).iloc[codes]


def _from_column(sheet: Sheet, name: str) -> np.ndarray:
    values, bad = as_numbers(sheet, name)
    if (wrong := bad | (values < 0) | np.isinf(values)).any():
        raise sheet.fault(name, wrong, "is no number of votes. Mend it, or pass another --layout.")
    return values


def read(sheet: Sheet, columns: list[str]) -> Annotations:
    if len(columns) == 1:
        frame = _from_mappings(sheet, columns[0])
    else:
        check_mask_size(len(sheet.lines), len(columns))
        values = (_from_column(sheet, name) for name in columns)
        frame = pd.DataFrame(dict(zip(names.without_affix(columns), values, strict=True)))
    classes = in_order(frame.columns)
    return Annotations.of_counts(classes, frame[classes].fillna(0).to_numpy(float))
