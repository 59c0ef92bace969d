"""From rows of text, as people save them, to named columns."""

import dataclasses
import itertools
import re
import statistics
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pljax._limits import check_cells, check_columns
from pljax.errors import InputError, listing, unknown_name

Row = tuple[int, Sequence[str]]  # the number that the user's editor shows, and the cells

ID = re.compile(r"(row_?)?(id|index|idx|uuid|key)|row|column_1|unnamed_0|index_level_0")
_SAMPLE = 2000
_HEADER_WITHIN = 50
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")
_CELLS_PER_CHUNK = 200_000
_FRACTION = re.compile(r"\s*[+-]?\d*[.,]\d+([eE][+-]?\d+)?\s*")
_NUMBER = re.compile(r"\s*[+-]?[\d.,]*\d([eE][+-]?\d+)?\s*")
_HEADER_WORD = re.compile(r"id|index|sample|name|candidates?|labels?|class|truth")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def simplified(name: str) -> str:
    """What spellings of one column name share: ``True Label`` and ``true-label``."""
    return re.sub(r"[\W_]+", "_", tidy(name).casefold()).strip("_")


@dataclasses.dataclass
class Sheet:
    """Columns are text or, from a typed file, numbers. `lines` number the rows as in the file.

    `decimal_comma` is a guess from the separator. `decimal_mark` is known from cells, or empty.
    `index` is the column that a DataFrame's index became. `known_classes` are a fitted model's.
    """

    path: Path
    columns: dict[str, pd.Series]
    lines: np.ndarray
    notes: list[str]
    decimal_comma: bool = False
    decimal_mark: str = ""
    index: str | None = None
    header: Sequence[str] = ()
    known_classes: Sequence[str] = ()
    _samples: dict[str, pd.Series] = dataclasses.field(default_factory=dict, init=False)

    def take(self, rows: np.ndarray) -> "Sheet":
        columns = {
            name: each.iloc[rows].reset_index(drop=True) for name, each in self.columns.items()
        }
        return dataclasses.replace(self, columns=columns, lines=self.lines[rows])

    def sample(self, name: str) -> pd.Series:
        """Some cells from all over a column, as text."""
        if name not in self._samples:
            cells = self.columns[name].iloc[:: len(self.lines) // _SAMPLE + 1]
            if pd.api.types.is_numeric_dtype(cells):
                cells = cells.map("{:g}".format).replace("nan", "").astype("string[pyarrow]")
            self._samples[name] = cells.str.strip()
        return self._samples[name]

    def ids(self, name: str | None) -> list[str]:
        if name is None:
            return [str(row + 1) for row in range(len(self.lines))]
        return self.text(name).tolist()

    def find(self, name: str) -> str | None:
        if name in self.columns:
            return name
        alike = [each for each in self.columns if simplified(each) == simplified(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise unknown_name("column", name, self.columns)
        return found

    def text(self, name: str, rows: np.ndarray | None = None) -> pd.Series:
        column = self.columns[name]
        is_whole = pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all()
        if rows is not None:
            column = column.iloc[rows]
        if is_whole:
            column = column.map("{:.0f}".format, na_action="ignore")
        return column.astype("string[pyarrow]").fillna("").str.strip()

    def fault(self, name: str, wrong: np.ndarray, problem: str) -> InputError:
        row = int(np.argmax(wrong))
        value = str(self.columns[name].iloc[row])[:60]
        return InputError(
            f"{self.path}, row {self.lines[row]}, column {name!r}: {value!r} {problem}"
        )


def _filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _looks_like_data(cells: Sequence[str], sample: list[Row]) -> bool:
    recurs = (
        cell.strip() and cell == theirs
        for _, other in sample
        if other != cells
        for cell, theirs in zip(cells, other, strict=False)
    )
    return any(map(_NUMBER.fullmatch, cells)) or any(recurs)


def _header_index(path: Path, sample: list[Row]) -> int:
    """The fullest row above the first that holds measurements."""
    usual = statistics.median(_filled(cells) for _, cells in sample)
    above = list(
        itertools.takewhile(
            lambda cells: 2 * _filled(cells) <= usual or not any(map(_FRACTION.fullmatch, cells)),
            (cells for _, cells in sample),
        )
    )
    # Classes may be named 1.0 and 2.0, and the columns of a spectrum 400.5 and 401.5.
    if len(above) < len(sample) and not any(2 * _filled(cells) > usual for cells in above):
        cells = sample[len(above)][1]
        if any(_HEADER_WORD.fullmatch(simplified(cell)) for cell in cells):
            above.append(cells)
        elif not cells[0].strip() or any(character.isalpha() for character in cells[0]):
            fractions = [cell.strip() for cell in cells if _FRACTION.fullmatch(cell)]
            above += [cells] * all(cell.endswith((".0", ",0")) for cell in fractions)
    # A saved index has no name.
    counts = [_filled(cells) + (not cells[0].strip()) for cells in above]
    if not counts or 2 * max(counts) <= usual:
        raise InputError(f"{path} has no header. Add a first row that names the columns.")
    fullest = counts.index(max(counts))
    if not _looks_like_data(above[fullest], sample):
        return fullest
    # A remark in an unnamed column makes a row of data fuller than the header.
    return next((index for index, count in enumerate(counts) if count >= usual), fullest)


def _names(path: Path, header: Row) -> list[str]:
    check_columns(path, len(header[1]))
    names = [tidy(cell) or f"(column {place})" for place, cell in enumerate(header[1], start=1)]
    if repeated := [name for name, count in pd.Series(names).value_counts().items() if count > 1]:
        raise InputError(
            f"{path}, row {header[0]}: two columns are named {repeated[0]!r}. Rename one, or add "
            "a header if this row is data."
        )
    return names


def _body(path: Path, header: Row, rows: Iterable[Row], notes: list[str]) -> Iterator[Row]:
    width, skipped, short = len(header[1]), [], []
    has_ids = bool(ID.fullmatch(simplified(header[1][0]).rpartition("_")[2]))
    remarks: list[Row] = []  # totals, and rows with one word, are data only if more data follows
    for line, cells in rows:
        if len(cells) > width and _filled(cells[width:]):
            raise InputError(
                f"{path}, row {line}: {len(cells)} cells, but the header has {width} columns. "
                'Put quotes around a cell that holds the separator, as in "cat, dog".'
            )
        only_an_id = has_ids and " " not in cells[0].strip()
        if cells == header[1] or (len(cells) == 1 and width > 2 and not only_an_id):
            skipped.append(line)
            continue
        if len(cells) != width:
            short += [line] * (len(cells) < width)
            cells = [*cells, *[""] * width][:width]
        alone = width > 2 and not any(cells[1:]) and not (only_an_id or _NUMBER.fullmatch(cells[0]))
        if alone or (cells[0].strip(" :").lower() in _TOTALS and not all(cells)):
            remarks.append((line, cells))
            continue
        yield from remarks
        remarks = []
        yield line, cells
    if skipped := sorted(skipped + [line for line, _ in remarks]):
        notes.append(f"Skipped remarks, totals or repeated headers in rows {listing(skipped)}.")
    if short:
        notes.append(f"Rows {listing(short)} end early. Their last cells count as empty.")


def sheet_of(path: Path, rows: Iterable[Row], *, decimal_comma: bool = False) -> Sheet:
    """Skips blank rows and whatever stands above the header."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    sample = list(itertools.islice(rows, _HEADER_WITHIN))
    if not sample:
        raise InputError(f"{path} is empty. It needs a header row, and one row per example.")
    index = _header_index(path, sample)
    header, names = sample[index], _names(path, sample[index])
    notes = [f"Skipped the lines above the header, which is row {header[0]}."] if index else []
    body = _body(path, header, itertools.chain(sample[index + 1 :], rows), notes)
    lines: list[int] = []
    chunks: list[list[pa.Array]] = []
    while chunk := list(itertools.islice(body, _CELLS_PER_CHUNK // len(names) + 1)):
        lines += [line for line, _ in chunk]
        check_cells(path, (len(lines), len(names)))
        by_column = zip(*(cells for _, cells in chunk), strict=True)
        chunks.append([pa.array(cells, pa.large_string()) for cells in by_column])
    if not lines:
        raise InputError(f"{path} has a header, but no rows. Add one row per example.")
    columns = {
        name: pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(parts)))
        for name, parts in zip(names, zip(*chunks, strict=True), strict=True)
    }
    for name, cell in zip(names, header[1], strict=True):
        if not cell.strip() and not columns[name].str.strip().ne("").any():
            del columns[name]
    return Sheet(path, columns, np.array(lines), notes, decimal_comma, header=names)
