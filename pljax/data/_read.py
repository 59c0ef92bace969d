"""Any file of a user's, by its kind."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from pljax.data import _array_table, _columns, _tabular
from pljax.data._archives import HOW_TO_SAVE, read_npz
from pljax.data._features import encode, frame_for
from pljax.data._limits import MAX_BYTES
from pljax.data._sheet import Sheet
from pljax.data._table import Roles, Table
from pljax.data._variables import Variables
from pljax.errors import InputError, InputWarning, nearest

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")


def _open(path: Path, sheet: str | None) -> Sheet | Variables:
    if not path.is_file():
        close = nearest(path.name, [each.name for each in path.parent.glob("*.*")])
        hint = f"Did you mean {path.with_name(close)}?" if close else "Check the path."
        raise InputError(f"There is no file {path}. {hint}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 2**30} GiB. Keep fewer rows.")
    with path.open("rb") as file:
        start, suffix = file.read(8), path.suffix.lower()
    if suffix in _PICKLES or start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        raise InputError(f"{path} is a pickle, which can run code when opened. {HOW_TO_SAVE}")
    if start.startswith(b"\x93NUMPY"):
        raise InputError(f"{path} holds a single array. {HOW_TO_SAVE}")
    if suffix in (".ods", ".numbers", ".zip", ".json") or start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"pljax does not read the format of {path}. Save it as .xlsx or .csv.")
    if suffix == ".npz":
        return Variables(path, read_npz(path), base=0)
    if suffix == ".mat":
        from pljax.data._matlab import read_matlab

        return Variables(path, read_matlab(path), base=1)
    if suffix in (".xlsx", ".xlsm") or start.startswith(b"PK\x03\x04"):
        return _tabular.read_excel(path, sheet)
    if suffix in (".parquet", ".pq") or start.startswith(b"PAR1"):
        return _tabular.read_parquet(path)
    return _tabular.read_text(path)


def read(path: Path, **named: Any) -> Table:
    """A file to learn from. `named` are the fields of `Roles`."""
    roles = Roles(**named)
    source = _open(path, roles.sheet)
    if isinstance(source, Sheet):
        return _columns.table_of(source, roles)
    return _array_table.table_of(source, roles)


def read_new(path: Path, reading: dict[str, Any], **named: Any) -> tuple[np.ndarray, list[str]]:
    """A file's rows as a saved model's inputs, and their ids."""
    roles = Roles(**named)
    source, encoding = _open(path, roles.sheet), reading["encoding"]
    if isinstance(source, Sheet) != (encoding is not None):
        wanted = "a table with named columns" if encoding else "a .mat or .npz file"
        raise InputError(f"The model was trained on {wanted}. Give it one, instead of {path}.")
    if isinstance(source, Variables):
        name = roles.features[0] if roles.features else None
        inputs = _array_table.rows_to_predict(source, tuple(reading["shape"]), name)
        return inputs, [str(row + 1) for row in range(len(inputs))]
    ids = _columns.ids_of(source, source.find(reading["id"] or "id"))
    for note in source.notes:
        warnings.warn(f"{path}: {note}", InputWarning, stacklevel=1)
    return encode(frame_for(source, encoding, reading.get("notation", {})), encoding), ids
