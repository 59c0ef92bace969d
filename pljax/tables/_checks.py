"""Checked labels, from files such as ``to-check.csv`` or from a column of the table itself."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pljax._files import as_typed
from pljax.errors import LIKE_A_TYPO, InputError, InputWarning, listing, nearest
from pljax.tables._annotations import Checks
from pljax.tables._read import open_source
from pljax.tables._sheet import Sheet
from pljax.tables._table import Table
from pljax.tables._truth import true_labels

RANDOM, UNSURE = "random", "unsure"

Verified: TypeAlias = str | os.PathLike[str] | pd.DataFrame  # a file, a column's name, or a frame


class _Answers(NamedTuple):
    """The filled cells of one file or column, and the classes with any that only these name."""

    rows: np.ndarray
    labels: np.ndarray
    reasons: np.ndarray
    classes: list[str]


def column_names(verified: Sequence[Verified]) -> list[str]:
    """Those that can only be columns, since no such file exists."""
    return [each for each in verified if isinstance(each, str) and not Path(each).is_file()]


def _labels(
    sheet: Sheet, column: str, classes: list[str], declared: bool
) -> tuple[np.ndarray, list[str]]:
    labels, extended = true_labels(sheet, column, classes)
    for label in range(len(classes), len(extended)):
        close = nearest(extended[label], classes, LIKE_A_TYPO)
        cells = labels == label
        if close and (declared or cells.sum() == 1):
            raise sheet.fault(column, cells, f"is no class. Did you mean {close!r}?")
        if declared:
            raise sheet.fault(column, cells, "is not among --classes. Add it, or mend the cell.")
    return labels, extended


def _rows_by_id(sheet: Sheet, column: str, table: Table, filled: np.ndarray) -> np.ndarray:
    ids = pd.Series(table.ids)
    # A spreadsheet saves 007 as 7.
    places = {name.lstrip("0") or "0": row for row, name in ids.items() if name.isdecimal()}
    places |= {name: row for row, name in ids.items()}
    names = sheet.text(column).map(as_typed)

    repeated = filled & names.isin(ids[ids.duplicated()]).to_numpy(bool)
    if repeated.any():
        problem = f"is the id of several rows of {table.path}. Pass a unique --id."
        raise sheet.fault(column, repeated, problem)
    unknown = filled & ~names.isin(list(places)).to_numpy(bool)
    if unknown.any():
        problem = f"is no id in {table.path}. Mend it, or pass the same --id."
        raise sheet.fault(column, unknown, problem)
    return names[filled].map(places).to_numpy(int)


def _reasons(sheet: Sheet) -> np.ndarray:
    """Any words may stand there, but a slip in ``random`` would silently spoil the sample."""
    if (column := sheet.find("reason")) is None:
        return np.full(len(sheet.lines), "", object)
    reasons = sheet.text(column).str.lower().to_numpy(object)
    for reason in sorted(set(reasons) - {RANDOM}):
        if nearest(reason, [RANDOM], LIKE_A_TYPO):
            raise sheet.fault(column, reasons == reason, f"is no reason. Did you mean {RANDOM!r}?")
    return reasons


def _from_file(source: Verified, table: Table, classes: list[str]) -> _Answers:
    sheet = open_source(source)
    lacking = InputError(f"{sheet.path} needs the columns id and verified, like to-check.csv.")
    if not isinstance(sheet, Sheet):
        raise lacking
    id_column = sheet.find("id") or sheet.find(next(iter(table.sources["id"]), "id"))
    column = sheet.find("verified")
    if id_column is None or column is None:
        raise lacking

    sheet.columns[column] = sheet.text(column).map(as_typed)
    labels, classes = _labels(sheet, column, classes, bool(table.declared))
    filled = labels >= 0
    reasons = _reasons(sheet)
    begun = filled[reasons == RANDOM]
    if begun.any() and not begun.all():
        message = (
            f"{(~begun).sum()} random rows are not verified. If they were the hard ones, the "
            "accuracy is overrated."
        )
        warnings.warn(message, InputWarning, stacklevel=1)
    rows = _rows_by_id(sheet, id_column, table, filled)
    return _Answers(rows, labels[filled], reasons[filled], classes)


def _from_column(name: str, table: Table, classes: list[str]) -> _Answers:
    if table.sheet is None or (column := table.sheet.find(name)) is None:
        columns = [] if table.sheet is None else table.sheet.columns
        files = [str(path) for path in Path(name).parent.glob("*.*")]
        close = nearest(name, [*columns, *files])
        hint = f"Did you mean {close}?" if close else "Check the name."
        raise InputError(f"--verified {name} is neither a file nor a column of the table. {hint}")
    if column in table.sources["features"] + table.sources["candidates"]:
        raise InputError(
            f"{column!r} cannot hold checks and be learnt from too. Leave it out of --features "
            "and --candidates."
        )
    labels, classes = _labels(table.sheet, column, classes, bool(table.declared))
    rows = np.flatnonzero(labels >= 0)
    return _Answers(rows, labels[rows], np.full(len(rows), "", object), classes)


def read_checks(
    verified: Sequence[Verified], table: Table, *, random: bool = False
) -> tuple[Checks, list[str]]:
    """The checks, and the classes that their labels count in. Later files win.

    Those are the classes that are declared or annotated, and any that only a checker has named. One
    that only the truth knows must not shape the fit. With `random`, checks that give no reason
    count as drawn at random.
    """
    if random and not verified:
        raise InputError("--random-checks says how the rows of --verified were drawn. Add that.")
    checks = Checks.none(len(table.ids))
    named = np.flatnonzero(table.candidates.any(0))
    classes = table.declared or [table.classes[index] for index in named]
    known = len(classes)
    for source in verified:
        if column_names([source]):
            answers = _from_column(str(source), table, classes)
        else:
            answers = _from_file(source, table, classes)
        classes = answers.classes
        no_reason = answers.reasons == ""
        checks.labels[answers.rows] = answers.labels
        checks.random[answers.rows] = (answers.reasons == RANDOM) | (no_reason & random)
        checks.unsure[answers.rows] = answers.reasons == UNSURE

    if verified and not checks.checked.any():
        raise InputError("No row is verified. Type the true labels into the column verified.")
    if new := classes[known:]:
        message = f"Only verified labels name {listing(new)}. They are new classes."
        warnings.warn(message, InputWarning, stacklevel=1)
    return checks, classes
