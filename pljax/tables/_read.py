"""Any file of a user's, by its kind; or a DataFrame."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pljax._archives import HOW_TO_SAVE, read_npz
from pljax._limits import MAX_BYTES
from pljax.errors import InputError, InputWarning, listing, nearest, unknown_name
from pljax.tables import _array_table, _roles, _sources, _typed
from pljax.tables._annotations import Annotations
from pljax.tables._find import Found
from pljax.tables._sheet import Sheet
from pljax.tables._table import Roles, Table
from pljax.tables._text import read_text
from pljax.tables._values import frame_for
from pljax.tables._variables import Variables
from pljax.tables._workbook import read_workbook
from pljax.tables.layouts import LAYOUTS

_PICKLES = (".pkl", ".pickle", ".pt", ".pth", ".joblib")
_PANELS = ("raters", "rules")  # the layouts with a column for each voter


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


def read(source: Any, reserved: Sequence[str] = (), mixed: bool = True, **named: Any) -> Table:
    """A file or a DataFrame to learn from.

    Args:
      source: a path or a DataFrame.
      reserved: columns that take no role by themselves, if there are such.
      mixed: look for further sources beside the first.
      **named: the fields of `Roles`.
    """
    roles = _roles_of(named)
    opened = open_source(source, roles.sheet, roles.encoding)
    if isinstance(opened, Sheet):
        return _roles.table_of(opened, roles, reserved=reserved, mixed=mixed)
    return _array_table.table_of(opened, roles)


def read_sets(cells: pd.Series) -> Annotations:
    """One column of candidates."""
    return LAYOUTS["sets"](_typed.sheet_of_frame(pd.DataFrame({"y": cells.to_numpy()})), ["y"])


def read_features(frame: pd.DataFrame, said: Annotations) -> Table:
    """A DataFrame whose annotations come apart from it."""
    return _roles.table_of(_typed.sheet_of_frame(frame.reset_index(drop=True)), Roles(), given=said)


class NewRows(NamedTuple):
    """`strange_voters` are columns that seem to vote in the place of the fit's own."""

    features: Any
    ids: list[str]
    annotations: list[Annotations]
    strange_voters: Sequence[str] = ()


def _strange_voters(sheet: Sheet, reading: dict[str, Any]) -> list[str]:
    """One such column may just be the truth, so where all voters are absent it takes two."""
    panels = [each for each in reading.get("annotations", []) if each["layout"] in _PANELS]
    voters = [sheet.find(name) for each in panels for name in each["columns"]]
    if all(voters):
        return []
    known = {*voters, *(sheet.find(each["name"]) for each in reading["encoding"])}
    classes = [name.lower() for name in reading["classes"]]
    strangers = [
        name
        for name in sheet.columns
        if name not in known and sheet.sample(name).str.lower().isin(classes).mean() > 0.5
    ]
    return strangers if any(voters) or len(strangers) > 1 else []


def _still_there(sheet: Sheet, reading: dict[str, Any]) -> list[Found]:
    """The sources of training that the new rows have too. Some raters or rules may be absent."""
    found = []
    for stored in reading.get("annotations", []):
        columns = [own for name in stored["columns"] if (own := sheet.find(name))]
        absent = [name for name in stored["columns"] if not sheet.find(name)]
        if absent and (not columns or stored["layout"] not in _PANELS):
            continue
        if absent:
            sheet.notes.append(f"It lacks {listing(absent)}. Only the fit's own columns vote.")
        found.append(Found(stored["layout"], columns, ""))
    return found


def _as_in_training(annotations: Annotations, reading: dict[str, Any]) -> Annotations:
    """A few new rows cannot tell counts from shares."""
    numbers = {"counts", "shares"}
    trained = numbers.intersection(reading["kinds"])
    if annotations.kind in numbers and trained:
        return dataclasses.replace(annotations, kind=trained.pop())
    return annotations


def _annotations(sheet: Sheet, reading: dict[str, Any]) -> tuple[Sheet, list[Annotations]]:
    """The sheet with one row for each example, and its annotations over the model's classes."""
    found = _still_there(sheet, reading)
    if not found:
        if reading.get("annotations") and reading["encoding"] == []:
            names = listing(name for each in reading["annotations"] for name in each["columns"])
            raise InputError(
                f"The model has no features, so {sheet.path} needs the votes' columns: {names}."
            )
        return sheet, []
    sheet.known_classes = classes = reading["classes"]
    # What the reading notes about the names was said in training.
    quiet = dataclasses.replace(sheet, notes=[])
    sources = _sources.read_sources(quiet, found, rules_apart="rules" in reading["kinds"])
    known = {name.casefold() for name in classes}
    unknown = {name for each in sources for name in each.classes if name.casefold() not in known}
    if unknown:
        names = listing(sorted(unknown))
        sheet.notes.append(f"The model has no class {names}, so such labels are ignored.")
    if found[0].layout == "long":
        sheet, _ = _roles.merged(sheet, found[0].columns[1])
    return sheet, [_as_in_training(each.over(classes), reading) for each in sources]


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
        features, ids, annotations = _array_table.rows_to_predict(opened, reading, roles)
        return NewRows(features, ids, [_as_in_training(each, reading) for each in annotations])
    sheet, annotations = _annotations(opened, reading)
    ids = sheet.ids(sheet.find(reading["id"] or "id") or sheet.index)
    frame = frame_for(sheet, columns, reading.get("notation") or {})
    for note in sheet.notes:
        warnings.warn(f"{sheet.path}: {note}", InputWarning, stacklevel=1)
    return NewRows(frame, ids, annotations, _strange_voters(opened, reading))
