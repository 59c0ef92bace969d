"""Which of the other columns can be features, and of what kind."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pljax.tables._annotations import Annotations
from pljax.tables._find import VOTER
from pljax.tables._sheet import Sheet, simplified
from pljax.tables._values import MISSING, decimal_mark, looks_like_dates, typed_column, unit_of

_MANY_LEVELS, _MANY_ROWS = 100, 100_000
_AS_TRUTH = "If they are the true labels, pass it as --truth"


def _share_among_candidates(values: pd.Series, said: Annotations) -> tuple[float, float]:
    """How often numbers that are all class names lie in their row's set, and by chance."""
    place = {float(n): j for j, n in enumerate(said.classes) if n.removesuffix(".0").isdecimal()}
    rows = np.flatnonzero(values.notna() & said.candidates.any(1))
    if not place or len(rows) < 10 or not values.iloc[rows].isin(place).all():
        return 0, 0
    labels = values.iloc[rows].map(place).to_numpy(int)
    return said.candidates[rows, labels].mean(), said.candidates[rows].mean(0)[labels].mean()


def _unfit(kind: str, values: pd.Series, said: Annotations) -> str | None:
    """Why a column should not be a feature, unless the user asks for it."""
    distinct, rows = values.nunique(), len(values)
    if kind == "picture":
        return (
            None
            if values.attrs["found"]
            else "none of its pictures is there, from the table's folder"
        )
    if kind in ("number", "date"):
        if not distinct:
            return "it is empty"
        inside, by_chance = _share_among_candidates(values, said)
        if inside > 0.98 and by_chance < 0.85:
            return f"its numbers are always among the candidates. {_AS_TRUTH}"
        whole = kind == "number" and rows >= 20 and distinct == rows and (values % 1 == 0).all()
        return "it counts the rows" if whole and np.ptp(values) == rows - 1 else None
    named = values.isin([each.casefold() for each in said.classes])
    if distinct > 1 and named.sum() > 0.9 * (named | ~values.isin(MISSING)).sum():
        return f"it holds class names. {_AS_TRUTH}; if votes, among --candidates"
    if kind == "category" and looks_like_dates(values):
        return "its dates could have the day or the month first. Write them as 2024-03-31"
    if kind == "category" and 2 * distinct > rows and distinct > min(_MANY_LEVELS, rows - 1):
        return "it is a name or a code that differs from row to row, and no running text"
    return None


def _describe(name: str, kind: str, values: pd.Series, said: Annotations) -> list[str]:
    """How a column is handled, unless it is plain numbers."""
    if kind in ("text", "picture"):
        return [f"{name!r} is read as {'text' if kind == 'text' else 'paths of pictures'}."]
    if kind == "category":
        who = " It looks like a voter: if rows repeat an example, pass --voter and --id."
        who *= bool(VOTER.fullmatch(simplified(name)))
        return [f"{name!r} is a category with {values.nunique()} values.{who}"]
    notes = [f"{name!r} is a date."] * (kind == "date")
    if gaps := int(values.isna().sum()):
        notes.append(f"{name!r} is missing in {gaps} rows.")
    inside, by_chance = _share_among_candidates(values, said)
    if inside > by_chance + 0.25:
        notes.append(f"{name!r} is a feature, but its numbers follow the labels. {_AS_TRUTH}.")
    return notes


def features_of(
    sheet: Sheet, names: list[str], said: Annotations, *, chosen: bool
) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """The typed columns, their kinds, and those that could be ids. `chosen` ones all stay."""
    columns, kinds, unique = {}, {}, []
    sheet.decimal_mark = decimal_mark(sheet, names) if names else ""
    for name in names:
        kind, values = typed_column(sheet, name)
        reason = None if chosen else _unfit(kind, values, said)
        if (reason or kind == "picture") and values.nunique() == len(values):
            unique.append(name)
        if reason:
            sheet.notes.append(f"{name!r} is not used: {reason}.")
        else:
            columns[name], kinds[name] = values, kind
            sheet.notes += _describe(name, kind, values, said)
            if kind == "number" and len(values) > _MANY_ROWS and not unit_of(sheet, name):
                sheet.columns[name] = values  # its text takes more memory than all that follows
    pa.default_memory_pool().release_unused()  # or Arrow keeps that text's pages from NumPy
    return pd.DataFrame(columns, pd.RangeIndex(len(sheet.lines)), copy=False), kinds, unique
