"""DataFrames, and the formats that libraries read into one, as a `Sheet`."""

import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pljax._limits import check_cells, check_columns, check_unpacked, reading
from pljax.errors import InputError
from pljax.tables._sheet import Sheet, tidy
from pljax.tables._text import open_text
from pljax.tables._values import PICTURE_SUFFIXES

_LINE = r"\S[^\r\n]*"
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _text(value: Any) -> str:
    if isinstance(value, (*_COLLECTIONS, dict)):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if pd.isna(value) else str(value)


def _is_vector(value: Any) -> bool:
    return isinstance(value, _COLLECTIONS) and any(
        isinstance(each, float | np.floating) and each % 1 for each in value
    )


def _columns(name: str, column: pd.Series) -> dict[str, pd.Series]:
    if pd.api.types.is_integer_dtype(column) and not column.hasnans:
        return {name: pd.Series(column.to_numpy())}
    if pd.api.types.is_float_dtype(column):
        kind = np.float32 if column.dtype == np.float32 else np.float64
        return {name: pd.Series(column.to_numpy(kind, na_value=np.nan), copy=False)}
    values = column.astype(object).tolist()
    if any(map(_is_vector, values[:100])):
        lists = [list(each) if isinstance(each, _COLLECTIONS) else [] for each in values]
        vectors = pd.DataFrame(lists, dtype=float)
        return {f"{name}_{place}": vectors[place] for place in vectors}
    return {name: pd.Series(list(map(_text, values)), dtype="string[pyarrow]")}


def sheet_of_frame(frame: pd.DataFrame, path: Path = Path("DataFrame")) -> Sheet:
    """An index that has a name, or that does not just count, identifies the rows."""
    if not len(frame):
        raise InputError(f"{path} has no rows. Add one row per example.")
    names = [tidy(str(name)) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError(f"Two columns of {path} have the same name. Rename one.")
    check_columns(path, len(names))
    check_cells(path, frame.shape)
    columns, index = dict[str, pd.Series](), None
    if frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame))):
        index = str(frame.index.name or "index")
        columns |= _columns(index, frame.index.to_flat_index().to_series())
    for name, (_, column) in zip(names, frame.items(), strict=True):
        columns |= _columns(name, column)
    return Sheet(path, columns, np.arange(1, len(frame) + 1), [], index=index)


def read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with reading(path, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_columns(path, about.num_columns)
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        values = sum(g.column(i).num_values for g in groups for i in range(about.num_columns))
        check_cells(path, [values])
        check_unpacked(path, max(8 * values, sum(group.total_byte_size for group in groups)))
        # A dictionary page can repeat one long text, so the real size is counted as it arrives.
        batches, size = [], 0
        for batch in file.iter_batches(1024):
            batches.append(batch)
            check_unpacked(path, size := size + batch.nbytes)
        table = pyarrow.Table.from_batches(batches, file.schema_arrow)
        return sheet_of_frame(table.to_pandas(integer_object_nulls=True), path)


def _is_wrapper(value: Any) -> bool:
    """As in ``{"data": [{...}, {...}]}``."""
    lists = [v for v in value.values() if isinstance(v, list)] if isinstance(value, dict) else []
    return len(lists) == 1 and all(isinstance(each, dict) for each in lists[0])


def read_json(path: Path, encoding: str | None) -> Sheet:
    with reading(path, "JSON with one object per example"), open_text(path, encoding) as file:
        text = file.read().strip()
        lines = re.match(r"\{.*\}\s*([\r\n]\s*\{|$)", text)  # a whole object on the first line
        records = json.loads(f"[{','.join(re.findall(_LINE, text))}]" if lines else text)
        records = records[0] if lines and len(records) == 1 and _is_wrapper(records[0]) else records
        if _is_wrapper(records):
            records = next(each for each in records.values() if isinstance(each, list))
        if isinstance(records, list):
            keys = {key for record in records for key in record.keys()}  # noqa: SIM118
            check_columns(path, len(keys))
            check_cells(path, (len(records), len(keys)))
        return sheet_of_frame(pd.DataFrame(records, dtype=object), path)


def read_arff(path: Path, encoding: str | None) -> Sheet:
    from scipy.io import arff

    kind = "dense ARFF of numeric, nominal and date attributes"
    with reading(path, kind), open_text(path, encoding) as file:
        return sheet_of_frame(pd.DataFrame(arff.loadarff(io.StringIO(file.read(), None))[0]), path)


def read_folder(folder: Path) -> Sheet:
    """Pictures in subfolders that name their candidates, such as ``cat/`` and ``cat+dog/``."""
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")))
    found = [
        (path.as_posix(), path.parts[0].replace("+", "|") if path.parent.name else "")
        for path in files
        if path.suffix.lower() in PICTURE_SUFFIXES and not any(p[0] == "." for p in path.parts)
    ]
    if not found:
        raise InputError(f"{folder} has no pictures. Put them in subfolders such as cat+dog/.")
    return sheet_of_frame(pd.DataFrame(found, columns=["picture", "candidates"]), folder)
