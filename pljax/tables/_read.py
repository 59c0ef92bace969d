"""Any file of a user's, by its kind; or a DataFrame."""

import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pljax._archives import HOW_TO_SAVE, read_npz
from pljax._limits import MAX_BYTES
from pljax.errors import InputError, InputWarning, listing, nearest, unknown_name
from pljax.tables import _array_table, _roles, _typed
from pljax.tables._annotations import Annotations
from pljax.tables._sheet import Sheet
from pljax.tables._table import Roles, Table
from pljax.tables._text import read_text
from pljax.tables._values import frame_for
from pljax.tables._variables import Variables
from pljax.tables._workbook import read_workbook
from pljax.tables.layouts import LAYOUTS

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")


def _roles_of(named: dict[str, Any]) -> Roles:
    if unknown := named.keys() - Roles._fields:
        raise unknown_name("keyword", min(unknown), Roles._fields)
    lists: dict[str, Any] = {
        n: [v] for n, v in named.items() if n in ("candidates", "features") and isinstance(v, str)
    }
    return Roles(**named | lists)


def open_source(
    source: Any, sheet: str | None = None, encoding: str | None = None
) -> Sheet | Variables:
    if isinstance(source, pd.DataFrame):
        return _typed.sheet_of_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Pass a file's path or a DataFrame, not a {type(source).__name__}.")
    if (path := Path(source)).is_dir():
        return _typed.read_folder(path)
    if not path.is_file():
        close = nearest(path.name, [each.name for each in path.parent.glob("*.*")])
        hint = f"Did you mean {path.with_name(close)}?" if close else "Check the path."
        raise InputError(f"There is no file {path}. {hint}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB. Keep fewer rows.")
    with path.open("rb") as file:
        start, suffix = file.read(8), Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _PICKLES or start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise InputError(f"{path} is a pickle, which can run code when opened. {HOW_TO_SAVE}")
    if start.startswith(b"\x93NUMPY"):
        raise InputError(f"{path} holds a single array. {HOW_TO_SAVE}")
    if suffix in (".ods", ".numbers", ".zip") or start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"pljax does not read the format of {path}. Save it as .xlsx or .csv.")
    if suffix == ".npz":
        return Variables(path, read_npz(path), base=0)
    if suffix == ".mat":
        from pljax.tables._matlab import read_matlab

        return Variables(path, read_matlab(path), base=1)
    if suffix in (".xlsx", ".xlsm") or start.startswith(b"PK\x03\x04"):
        return read_workbook(path, sheet)
    if suffix in (".parquet", ".pq") or start.startswith(b"PAR1"):
        return _typed.read_parquet(path)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _typed.read_json(path, encoding)
    return _typed.read_arff(path, encoding) if suffix == ".arff" else read_text(path, encoding)


def read(source: Any, **named: Any) -> Table:
    """A file or a DataFrame to learn from. `named` are the fields of `Roles`."""
    roles = _roles_of(named)
    opened = open_source(source, roles.sheet, roles.encoding)
    if isinstance(opened, Sheet):
        return _roles.table_of(opened, roles)
    return _array_table.table_of(opened, roles)


def read_sets(cells: pd.Series) -> Annotations:
    """One column of candidates."""
    return LAYOUTS["sets"](_typed.sheet_of_frame(pd.DataFrame({"y": cells.to_numpy()})), ["y"])


def read_features(frame: pd.DataFrame, said: Annotations) -> Table:
    """A DataFrame whose annotations come apart from it."""
    return _roles.table_of(_typed.sheet_of_frame(frame.reset_index(drop=True)), Roles(), said)


class NewRows(NamedTuple):
    features: Any
    ids: list[str]
    annotations: Annotations | None


def _annotations(sheet: Sheet, reading: dict[str, Any]) -> tuple[Sheet, Annotations | None]:
    """Those in the columns that held them in training, if the new rows have any."""
    layout, classes = reading.get("layout"), reading.get("classes", [])
    columns = [found for name in reading.get("annotated", []) if (found := sheet.find(name))]
    if not columns or (
        layout not in ("raters", "rules") and len(columns) < len(reading["annotated"])
    ):
        return sheet, None
    sheet.known_classes, notes = classes, list(sheet.notes)
    said = LAYOUTS[str(layout)](sheet, columns)
    known = {name.casefold() for name in classes}
    if unknown := [name for name in said.classes if name.casefold() not in known]:
        notes.append(f"The model has no class {listing(unknown)}, so such labels are ignored.")
    sheet.notes[:] = notes
    return _roles.merged(sheet, columns[1])[0] if layout == "long" else sheet, said.over(classes)


def read_new(source: Any, reading: dict[str, Any], **named: Any) -> NewRows:
    """New rows, read as `Table.reading` says that the training rows were."""
    roles = _roles_of(named)
    opened, columns = open_source(source, roles.sheet, roles.encoding), reading["encoding"]
    if isinstance(opened, Sheet) != (columns is not None):
        wanted = "a .mat or .npz file" if columns is None else "a table with named columns"
        raise InputError(
            f"The model was trained on {wanted}. Give it one, instead of {opened.path}."
        )
    if isinstance(opened, Variables):
        return NewRows(*_array_table.rows_to_predict(opened, reading, roles))
    sheet, said = _annotations(opened, reading)
    ids = sheet.ids(sheet.find(reading["id"] or "id") or sheet.index)
    frame = frame_for(sheet, columns, reading.get("notation") or {})
    for note in sheet.notes:
        warnings.warn(f"{sheet.path}: {note}", InputWarning, stacklevel=1)
    return NewRows(frame, ids, said if said and said.candidates.any() else None)
