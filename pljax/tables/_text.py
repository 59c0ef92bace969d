"""Delimited text as a `Sheet`."""

import codecs
import collections
import csv
import gzip
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from pljax._limits import check_unpacked, reading, unpacked_limit
from pljax.errors import InputError
from pljax.tables._sheet import Row, Sheet, sheet_of

_SEPARATORS = ("\t", ";", ",", "|")
_SNIFFED_LINES = 200


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


def _encoding(path: Path, given: str | None) -> str:
    with _open(path, "rb") as file:
        content = file.read(unpacked_limit(path) + 1 if path.suffix.lower() == ".gz" else -1)
    check_unpacked(path, len(content))
    try:
        if given is not None:
            content.decode(given)
    except (LookupError, UnicodeError):
        raise InputError(f"{path} is not in {given}. Name an --encoding such as cp1251.") from None
    usual = ["utf_8", "utf_16", "cp1252"]
    found = given or getattr(
        charset_normalizer.from_bytes(content, cp_isolation=usual, threshold=9).best(),
        "encoding",
        None,
    )
    if found is None:
        raise InputError(f"{path} is not in UTF-8, UTF-16 or Windows-1252. Name its --encoding.")
    return "utf-8-sig" if codecs.lookup(found).name == "utf-8" else found


def open_text(path: Path, encoding: str | None) -> Any:
    return _open(path, "rt", encoding=_encoding(path, encoding), newline="")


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


def text_rows(path: Path, encoding: str | None = None) -> tuple[Iterator[Row], str, str]:
    """The rows of a delimited file, its separator and its encoding."""
    with reading(path, "text"), open_text(path, encoding) as file:
        encoding = str(file.encoding)
        lines = [line for _ in range(_SNIFFED_LINES) if (line := file.readline(2**22))]
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not text that pljax knows. Save it as CSV UTF-8.")
    declared = lines and lines[0].strip('"\r\n').lower().removeprefix("sep=")
    is_declared = declared in _SEPARATORS and lines[0].strip('"').lower().startswith("sep=")
    separator = str(declared) if is_declared else _separator(lines)

    dialect: Any = {"delimiter": separator, "skipinitialspace": True}
    record: list[str] = []

    def recorded(file: Any) -> Iterator[str]:
        for text in file:
            record.append(text)
            yield text

    def rows() -> Iterator[Row]:
        with _open(path, "rt", encoding=encoding, newline="") as file:
            line = 1
            try:
                for cells in csv.reader(recorded(file), **dialect):
                    if record[1:]:  # behind an open quote, whole rows would pass for one cell
                        list(
                            csv.reader(
                                [re.sub('" +(?=[,;|\t\r\n])', '"', t) for t in record],
                                strict=True,
                                **dialect,
                            )
                        )
                    if line > 1 or not is_declared:
                        yield line, cells
                    line += len(record)
                    record.clear()
            except (csv.Error, UnicodeError):
                raise InputError(
                    f"{path}, row {line}: a quote is never closed, or the text is garbled. Mend "
                    "that row, or save the file as CSV UTF-8."
                ) from None

    return rows(), separator, encoding


def read_text(path: Path, encoding: str | None) -> Sheet:
    rows, separator, used = text_rows(path, encoding)
    sheet = sheet_of(path, rows, decimal_comma=separator == ";")
    if used == "cp1252" and encoding is None:
        sheet.notes.append("Read as Windows-1252. If names look garbled, pass --encoding.")
    return sheet
