"""Checked labels, from files such as ``to-check.csv`` or from a column of the table itself."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pljax._files import as_typed
from pljax.checking._answers import EMPTY, named_classes, read_labels
from pljax.checking._columns import (
    DRAW,
    FINGERPRINT,
    ID,
    RANDOM,
    REASON,
    VERIFIED,
    OwnColumns,
)
from pljax.checking._placing import NOWHERE, Clue, place
from pljax.errors import LIKE_A_TYPO, InputError, InputWarning, nearest
from pljax.tables import Sheet, Table, joined_sets, open_source

Verified: TypeAlias = str | os.PathLike[str] | pd.DataFrame  # a file, a column's name, or a frame

_MOST_CLUES = 20  # columns of each sort; the fingerprint has the others


class Stored(NamedTuple):
    """The file with a folder's earlier checks, and the classes of the fit that wrote it."""

    path: Path
    classes: list[str]


@dataclasses.dataclass(eq=False)
class Answers:
    """All that people have answered. The arrays have one entry for each row of the table.

    Attributes:
      labels: indices into `classes`, or `EMPTY`, or `UNCLEAR`.
      reasons: why the row was checked.
      tags: the column ``draw``.
      vouched: its user says that it was drawn at random from this very table.
      passed_over: listed as random without a tag, and left empty above a row that is not.
      strays: the records whose rows are not in the table, as they were read.
      ids_hold: the table's ids mean what they meant when its rows were checked.
      files: those that were read.
    """

    columns: OwnColumns
    classes: list[str]
    labels: np.ndarray
    reasons: np.ndarray
    tags: np.ndarray
    vouched: np.ndarray
    passed_over: np.ndarray
    strays: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    ids_hold: bool = True
    files: list[Path] = dataclasses.field(default_factory=list)

    @classmethod
    def none(cls, columns: OwnColumns, classes: list[str]) -> "Answers":
        rows = len(columns.table.ids)
        reasons, tags = np.full((2, rows), "", object)
        vouched, passed_over = np.zeros((2, rows), bool)
        return cls(columns, classes, np.full(rows, EMPTY), reasons, tags, vouched, passed_over)

    @property
    def answered(self) -> np.ndarray:
        return self.labels != EMPTY

    def add(self, rows: np.ndarray, records: pd.DataFrame, random: bool) -> None:
        """A later answer corrects the label. The first reason stands, since it drew the row."""
        self.labels[rows] = records.label
        reasons = records[REASON].to_numpy(object)
        vouched = (reasons == "") & random
        fresh = (self.tags[rows] == "") & (self.reasons[rows] != RANDOM)
        fresh &= (reasons != "") | vouched
        self.reasons[rows[fresh]] = np.where(vouched, RANDOM, reasons)[fresh]
        self.tags[rows[fresh]] = records[DRAW][fresh]
        self.vouched[rows[fresh]] = vouched[fresh]


def column_names(verified: Sequence[Verified]) -> list[str]:
    """Those that can only be columns, since no such file exists."""
    return [each for each in verified if isinstance(each, str) and not Path(each).is_file()]


def _rows_by_id(names: pd.Series, table: Table) -> np.ndarray:
    """`NOWHERE` for an id that no row has, or that several have."""
    ids = pd.Series(table.ids).drop_duplicates(keep=False)
    # A spreadsheet saves 007 as 7.
    places = {name.lstrip("0") or "0": row for row, name in ids.items() if name.isdecimal()}
    places |= {name: row for row, name in ids.items()}
    return np.array([places.get(name, NOWHERE) for name in names], int)


def _reasons(sheet: Sheet) -> pd.Series | str:
    """Any words may stand there, but a slip in ``random`` would silently spoil the sample."""
    if (column := sheet.find(REASON)) is None:
        return ""
    reasons = sheet.text(column).str.lower().astype(object)
    for reason in sorted(set(reasons) - {RANDOM}):
        if nearest(reason, [RANDOM], LIKE_A_TYPO):
            wrong = (reasons == reason).to_numpy(bool)
            raise sheet.fault(column, wrong, f"is no reason. Did you mean {RANDOM!r}?")
    return reasons


def _opened(source: Verified, table: Table) -> Sheet:
    """With its cells as they were before they were made safe for spreadsheets."""
    sheet = open_source(source)
    lacking = InputError(f"{sheet.path} needs the columns id and verified, like to-check.csv.")
    if not isinstance(sheet, Sheet):
        raise lacking
    id_column = sheet.find(ID) or sheet.find(next(iter(table.sources["id"]), ID))
    if id_column is None or (verified_column := sheet.find(VERIFIED)) is None:
        raise lacking
    headers = {id_column: ID, verified_column: VERIFIED}
    sheet.columns = {
        headers.get(name, as_typed(name)): sheet.text(name).map(as_typed) for name in sheet.columns
    }
    return sheet


def _sets_of_an_earlier_release(sheet: Sheet, table: Table) -> dict[str, Clue]:
    """Its ``verified.csv`` has only ids, but the ``labels.csv`` beside it has each id's set."""
    path = sheet.path.with_name("labels.csv")
    if sheet.path.name != "verified.csv" or not path.is_file():
        return {}
    labels = open_source(path)
    if not isinstance(labels, Sheet) or not {ID, "candidates"} <= labels.columns.keys():
        return {}
    sets = dict(zip(labels.text(ID), labels.text("candidates"), strict=True))
    noted = np.array([as_typed(sets.get(name, "")) for name in sheet.text(ID)], object)

    def cells(rows: np.ndarray) -> np.ndarray:
        return joined_sets(table.classes, table.candidates[rows])

    return {"sets": Clue(noted, cells, describes=False)}


def _clues(sheet: Sheet, own: OwnColumns) -> dict[str, Clue]:
    features = [header for header in own.features if sheet.find(header)][:_MOST_CLUES]
    votes = [header for header in own.annotations if sheet.find(header)][:_MOST_CLUES]
    noted = {
        header: sheet.text(sheet.require(header)).to_numpy(object)
        for header in [*features, *votes, FINGERPRINT]
        if sheet.find(header)
    }
    if np.all([noted[header] == "" for header in votes], axis=0).any():  # they were hidden
        noted = {header: cells for header, cells in noted.items() if header not in votes}
    describing = features if own.table.sheet is not None else [FINGERPRINT]
    clues = {
        header: Clue(cells, functools.partial(own.cells, header), header in describing)
        for header, cells in noted.items()
    }
    return clues or _sets_of_an_earlier_release(sheet, own.table)


def _refusal(sheet: Sheet, lost: np.ndarray, table: Table, has_clues: bool) -> InputError:
    if has_clues:
        return InputError(
            f"No row of {sheet.path} can be found in {table.path} by its content. Fit the table "
            "that was checked, or keep only the columns id and verified if the ids are right."
        )
    if sheet.text(ID)[lost.argmax()] in table.ids:
        return sheet.fault(
            ID, lost, f"is the id of several rows of {table.path}. Pass a unique --id."
        )
    return sheet.fault(ID, lost, f"is no id in {table.path}. Mend it, or pass the same --id.")


def _add_file(answers: Answers, source: Verified, random: bool, stored: bool) -> None:
    """A `stored` file is the folder's own, which may be about rows that are gone."""
    table = answers.columns.table
    sheet = _opened(source, table)
    if not isinstance(source, pd.DataFrame):
        answers.files.append(Path(source).resolve())
    draw_column = sheet.find(DRAW)
    records = pd.DataFrame({"label": read_labels(sheet, VERIFIED, answers.classes)})
    records[REASON] = _reasons(sheet)
    records[DRAW] = sheet.text(draw_column).astype(object) if draw_column else ""
    filled = (records.label != EMPTY).to_numpy()
    if not filled.any():
        return

    clues = _clues(sheet, answers.columns)
    by_id = _rows_by_id(sheet.text(ID), table)
    has_ids = bool(table.sources["id"]) and len(set(table.ids)) == len(table.ids)
    rows, ids_hold = place(clues, by_id, has_ids, free=~answers.answered)
    # A draw that is known already keeps its row, also among twins.
    known = {answers.tags[row]: row for row in np.flatnonzero(answers.tags != "")}
    rows = np.array([known.get(tag, row) for tag, row in zip(records[DRAW], rows, strict=True)])

    placed = filled & (rows != NOWHERE)
    lost = filled & ~placed
    if not stored and lost.any() and not (clues and placed.any()):
        raise _refusal(sheet, lost, table, bool(clues))
    answers.add(rows[placed], records[placed], random)
    answers.ids_hold &= ids_hold
    strays = pd.concat([answers.strays, pd.DataFrame(sheet.columns)[lost].astype(object)])
    answers.strays = strays.fillna("").drop_duplicates()

    untagged = ((records[REASON] == RANDOM) & (records[DRAW] == "")).to_numpy()
    above_an_answer = np.flip(np.cumsum(np.flip(untagged & filled))) > 0
    answers.passed_over[rows[untagged & ~filled & above_an_answer & (rows != NOWHERE)]] = True


def _column(name: str, table: Table) -> str:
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
    return column


def _add_column(answers: Answers, column: str, random: bool) -> None:
    sheet = answers.columns.table.sheet
    assert sheet is not None
    labels = read_labels(sheet, column, answers.classes)
    rows = np.flatnonzero(labels != EMPTY)
    answers.add(rows, pd.DataFrame({"label": labels[rows], REASON: "", DRAW: ""}), random)


def _classes(table: Table, stored: Stored | None) -> list[str]:
    """Those that are declared or annotated. One that only the truth knows must not shape the fit.

    A folder's checks keep their classes, though no row may name them any longer.
    """
    if table.declared:
        return table.declared
    classes = [table.classes[index] for index in np.flatnonzero(table.candidates.any(0))]
    if stored is None:
        return classes
    dropped = [name for name in stored.classes if not named_classes([name], classes)]
    return classes + named_classes(_opened(stored.path, table).text(VERIFIED), dropped)


def _is_stored(source: Verified, stored: Stored | None) -> bool:
    if stored is None or isinstance(source, pd.DataFrame):
        return False
    return stored.path.resolve() == Path(source).resolve()


def read_answers(
    verified: Sequence[Verified],
    table: Table,
    *,
    random: bool = False,
    stored: Stored | None = None,
) -> Answers:
    """The checks of a table. Where two disagree, the later one wins.

    Args:
      verified: files, frames and columns.
      table: the rows that they are about.
      random: those among them that give no reason were drawn at random.
      stored: a folder's earlier checks, which come first.
    """
    if random and not verified:
        raise InputError("--random-checks says how the rows of --verified were drawn. Add that.")
    columns = {name: _column(name, table) for name in column_names(verified)}
    answers = Answers.none(OwnColumns(table, columns.values()), _classes(table, stored))
    if stored is not None:
        _add_file(answers, stored.path, random=False, stored=True)
    for source in verified:
        if column_names([source]):
            _add_column(answers, columns[str(source)], random)
        else:
            _add_file(answers, source, random, stored=_is_stored(source, stored))

    if verified and not answers.answered.any() and answers.strays.empty:
        raise InputError("No row is verified. Type the true labels into the column verified.")
    if count := len(answers.strays):
        message = (
            f"{count:,} of the checks match no single row of {table.path}, so they do not count. "
            "verified.csv keeps them, in case their rows come back."
        )
        warnings.warn(message, InputWarning, stacklevel=1)
    return answers
