"""An Excel workbook as a `Sheet`."""

import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pljax._archives import check_zip
from pljax._limits import reading
from pljax.errors import InputError, listing, unknown_name
from pljax.tables._sheet import Row, Sheet, sheet_of

_EXCEL_ROWS = 1_048_576
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+)\d+"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)


def _rows(page: Any, spans: dict[tuple[int, int], int]) -> Iterator[Row]:
    """`spans` has the last row of each merged cell, by its first row and its column."""
    page.reset_dimensions()  # writers often state them wrongly
    width, carried = 0, dict[int, tuple[int, str]]()
    for line, values in enumerate(itertools.islice(page.values, _EXCEL_ROWS), start=1):
        cells = ["" if value is None else str(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        cells += [""] * (width - len(cells))
        for column, cell in enumerate(cells) if spans and any(cells) else ():
            if (line, column) in spans:
                carried[column] = spans[line, column], cell
            elif line <= carried.get(column, (0, ""))[0]:
                cells[column] = carried[column][1]
        yield line, cells


def _breadth(page: Any) -> tuple[bool, int]:
    top = itertools.islice(_rows(page, {}), 50)
    return page.sheet_state == "visible", sum(sum(map(bool, cells)) for _, cells in top)


def read_workbook(path: Path, name: str | None) -> Sheet:
    import openpyxl
    from openpyxl.utils import column_index_from_string, range_boundaries

    with reading(path, "an Excel workbook"), warnings.catch_warnings(), path.open("rb") as file:
        warnings.simplefilter("ignore")
        check_zip(path)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        if name is not None and name not in book.sheetnames:
            raise unknown_name("sheet", name, book.sheetnames)
        page = max(book.worksheets, key=_breadth) if name is None else book[name]
        # Only openpyxl's streaming mode has bounded memory, and it hides merges and formulas.
        with zipfile.ZipFile(path) as archive:
            markup = archive.read(page._worksheet_path)
        merged: Any = (range_boundaries(each.decode()) for each in _MERGED.findall(markup))
        sheet = sheet_of(path, _rows(page, {(top, left - 1): end for left, top, _, end in merged}))
        formulas = [each.decode() for each in _UNCALCULATED.findall(markup)]
    for letter in dict.fromkeys(formulas):
        # A single one is a total below the data.
        if formulas.count(letter) > 1 and column_index_from_string(letter) <= len(sheet.header):
            raise InputError(
                f"{path}, column {sheet.header[column_index_from_string(letter) - 1]!r} holds "
                "formulas whose values were never calculated. Open the file in a spreadsheet, and "
                "save it again."
            )
    if name is None and len(book.sheetnames) > 1:
        names = listing(book.sheetnames)
        sheet.notes.append(f"Read the sheet {page.title!r}, out of {names}. --sheet picks another.")
    return sheet
