"""Delimited text, Excel and Parquet, each as a `Sheet`."""

import codecs
import collections
import csv
import gzip
import itertools
import json
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pljax.data._archives import check_zip
from pljax.data._limits import check_cells, check_columns, check_unpacked, reading
from pljax.data._sheet import Row, Sheet, sheet_of, tidy
from pljax.errors import InputError, listing, unknown_name

_SEPARATORS = ("\t", ";", ",", "|")
_SNIFFED_LINES = 200
_EXCEL_ROWS = 1_048_576


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


def _encoding(path: Path) -> str:
    """By the byte-order mark, or else UTF-8 if all of it is, or else Windows-1252."""
    decoder, encoding, size = codecs.getincrementaldecoder("utf-8")(), "utf-8-sig", 0
    with _open(path, "rb") as file:
        while block := file.read(2**20):
            if not size and block[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                encoding = "utf-32" if block.startswith(codecs.BOM_UTF32_LE) else "utf-16"
            size += len(block)
            check_unpacked(path, size)
            if encoding == "utf-8-sig":
                if b"\0" in block:
                    raise InputError(f"{path} is not text that pljax knows. Save it as CSV UTF-8.")
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    encoding = "cp1252"
    return encoding


def _separator(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        try:
            # Line by line, so that an open quote does not hide the rest.
            rows = [
                next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                for line in lines
            ]
        except csv.Error:
            return 0, 0
        widths = collections.Counter(len(row) for row in rows if len(row) > 1)
        # A separator inside the cells of one column is absent from the header.
        headed = any(len(row) > 1 and all(map(_is_name, row)) for row in rows[:10])
        return max(((2 * n + headed, width) for width, n in widths.items()), default=(0, 0))

    best = max(_SEPARATORS, key=fit)
    return best if fit(best)[0] > len([line for line in lines if line.strip()]) // 2 else "\t"


def _is_name(cell: str) -> bool:
    return not cell.strip()[:1].isdigit()


def text_rows(path: Path) -> tuple[Iterator[Row], str]:
    """The rows of a delimited file, and its separator."""
    with reading(path, "text in UTF-8, UTF-16 or Windows-1252"):
        encoding = _encoding(path)
        with _open(path, "rt", encoding=encoding, newline="") as file:
            lines = [line for _ in range(_SNIFFED_LINES) if (line := file.readline(2**22))]
    declared = lines and lines[0].strip('"\r\n').lower().removeprefix("sep=")
    is_declared = declared in _SEPARATORS and lines[0].strip('"').lower().startswith("sep=")
    separator = str(declared) if is_declared else _separator(lines)

    def rows() -> Iterator[Row]:
        with _open(path, "rt", encoding=encoding, newline="") as file:
            reader, line = csv.reader(file, delimiter=separator, skipinitialspace=True), 1
            try:
                for cells in reader:
                    if reader.line_num - line > 100 or (
                        reader.line_num > line and _swallows(cells)
                    ):
                        raise csv.Error
                    if line > 1 or not is_declared:
                        yield line, cells
                    line = reader.line_num + 1
            except (csv.Error, UnicodeError):
                raise InputError(
                    f"{path}, row {line}: a quote is never closed, or the text is garbled. Mend "
                    "that row, or save the file as CSV UTF-8."
                ) from None

    def _swallows(cells: list[str]) -> bool:
        """Whether a cell of several lines looks like whole rows behind an open quote."""
        tails = (line for cell in cells for line in cell.splitlines()[1:])
        return any(line.count(separator) >= max(2, len(cells) - 1) for line in tails)

    return rows(), separator


def read_text(path: Path) -> Sheet:
    rows, separator = text_rows(path)
    return sheet_of(path, rows, decimal_comma=separator == ";")


def read_excel(path: Path, name: str | None) -> Sheet:
    import openpyxl

    def rows(page: Any) -> Iterator[Row]:
        page.reset_dimensions()  # writers often state them wrongly
        width = 0
        for line, values in enumerate(itertools.islice(page.values, _EXCEL_ROWS), start=1):
            cells = ["" if value is None else str(value) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            width = max(width, len(cells))
            yield line, cells + [""] * (width - len(cells))

    def breadth(page: Any) -> tuple[bool, int]:
        top = itertools.islice(rows(page), 50)
        return page.sheet_state == "visible", sum(sum(map(bool, cells)) for _, cells in top)

    with reading(path, "an Excel workbook"), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")
        check_zip(path)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        if name is not None and name not in book.sheetnames:
            raise unknown_name("sheet", name, book.sheetnames)
        page = max(book.worksheets, key=breadth) if name is None else book[name]
        sheet = sheet_of(path, rows(page))
    if name is None and len(book.sheetnames) > 1:
        names = listing(book.sheetnames)
        sheet.notes.append(f"Read the sheet {page.title!r}, out of {names}. --sheet picks another.")
    return sheet


def _parquet_columns(name: str, column: pa.ChunkedArray) -> dict[str, pd.Series]:
    kind = column.type
    if pa.types.is_integer(kind) and not column.null_count:
        return {name: pd.Series(column.to_numpy())}
    if pa.types.is_floating(kind):
        return {name: pd.Series(column.cast(pa.float64()).to_numpy())}
    values = column.to_pylist()
    if pa.types.is_nested(kind) and pa.types.is_floating(getattr(kind, "value_type", pa.null())):
        vectors = pd.DataFrame([value or [] for value in values], dtype=float)
        return {f"{name}_{place}": vectors[place] for place in vectors}

    def text(value: Any) -> str:
        if isinstance(value, list):
            return json.dumps([str(each) for each in value], ensure_ascii=False)
        return "" if value is None else str(value)

    return {name: pd.Series(list(map(text, values)), dtype="string[pyarrow]")}


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with reading(path, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_columns(path, about.num_columns)
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        values = sum(g.column(i).num_values for g in groups for i in range(about.num_columns))
        check_cells(path, [values])
        check_unpacked(path, max(8 * values, sum(group.total_byte_size for group in groups)))
        if not about.num_rows:
            raise InputError(f"{path} has no rows. Add one row per example.")
        # A dictionary page can repeat one long text, so the real size is counted as it arrives.
        batches, size = [], 0
        for batch in file.iter_batches(1024):
            batches.append(batch)
            check_unpacked(path, size := size + batch.nbytes)
        table, columns = pa.Table.from_batches(batches), dict[str, pd.Series]()
        for name, column in zip(table.column_names, table.columns, strict=True):
            columns |= _parquet_columns(tidy(name), column)
    return Sheet(path, columns, np.arange(1, len(table) + 1), [])
