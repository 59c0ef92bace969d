"""The forms in which users give candidates, as one mask."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from pljax import tables
from pljax._limits import check_mask_size
from pljax.errors import InputError, listing

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class Targets(NamedTuple):
    mask: np.ndarray
    classes: np.ndarray
    named: bool  # a bare mask's columns have positions, not names


def _is_binary(values: np.ndarray) -> bool:
    if values.dtype == bool:
        return True
    ones = values == 1
    return bool((ones | (values == 0)).all() or (ones | (values == -1)).all())


def _from_mask(mask: Any) -> Targets:
    check_mask_size(*mask.shape)
    values = mask.toarray() if scipy.sparse.issparse(mask) else np.asarray(mask)
    if pd.isna(values).any() or not _is_binary(values):
        raise InputError(
            "A two-dimensional y must be a mask of 0/1, -1/+1 or booleans, with one column per "
            "class. Pass class names as a list of lists."
        )
    if isinstance(mask, pd.DataFrame):
        if not mask.columns.is_unique:
            raise InputError("Two columns of y have the same name. Give each class one column.")
        return Targets(values == 1, np.asarray(mask.columns.tolist()), True)
    return Targets(values == 1, np.arange(values.shape[1]), False)


def _from_sets(rows: list[Any]) -> Targets:
    sets = [row if isinstance(row, _COLLECTIONS) else [] if pd.isna(row) else [row] for row in rows]
    try:
        names = sorted({name for row in sets for name in row})
    except TypeError:
        raise InputError(
            "The class names must be all text or all numbers, and not nested."
        ) from None
    check_mask_size(len(sets), len(names))
    column, mask = (
        {name: j for j, name in enumerate(names)},
        np.zeros((len(sets), len(names)), bool),
    )
    for index, row in enumerate(sets):
        mask[index, [column[name] for name in row]] = True
    return Targets(mask, np.asarray(names), True)


def _is_written(labels: np.ndarray) -> bool:
    """Whether texts hold sets as a file would. "Doe, Jane" alone stays one label."""
    cells = (
        {each for each in labels.tolist() if isinstance(each, str)}
        if labels.dtype.kind in "UO"
        else set()
    )
    return any(
        re.search(r"\||^\[['\"]|^$", cell) or {*re.split(r"[;,] ?", cell)} <= cells - {cell}
        for cell in cells
    )


def _from_labels(y: Any) -> Targets:
    labels = column_or_1d(y, warn=True)
    if _is_written(labels):
        said = tables.read_sets(pd.Series(labels))
        said = said.over(sorted(said.classes))  # as scikit-learn's scorers assume
        return Targets(said.candidates, np.array(said.classes), True)
    if labels.dtype == object and pd.isna(labels).any():
        return _from_sets(list(labels))
    check_classification_targets(check_array(labels, ensure_2d=False, dtype=None, input_name="y"))
    classes, indices = np.unique(labels, return_inverse=True)
    check_mask_size(len(labels), len(classes))
    return Targets(indices[:, None] == np.arange(len(classes)), classes, True)


def as_targets(y: Any) -> Targets:
    """From a mask, lists of class names, or ordinary labels."""
    if y is None:
        raise InputError(
            "PartialLabelClassifier requires y to be passed, but the target y is None."
        )
    if not isinstance(y, list | tuple | pd.DataFrame) and not scipy.sparse.issparse(y):
        y = np.asarray(y)
    if len(getattr(y, "shape", ())) == 2:
        values = y if isinstance(y, np.ndarray) else np.empty(0)
        if values.dtype.kind == "U" and y.shape[1] > 1:
            return _from_sets(values.tolist())
        return _from_mask(y) if y.shape[1] > 1 else _from_labels(y)
    nested = not isinstance(y, np.ndarray) or (y.dtype == object and y.ndim == 1)
    if not nested or not any(isinstance(row, _COLLECTIONS) for row in y):
        return _from_labels(y)
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in y}
    # As names, equally long rows of 0 and 1 would all be full sets or repeats.
    if len(lengths) == 1 and min(lengths) > 1:
        values = np.array([list(row) for row in y], object)
        if values.ndim == 2 and _is_binary(values):
            return _from_mask(values)
    return _from_sets(list(y))


def aligned(targets: Targets, classes: np.ndarray, *, strict: bool) -> np.ndarray:
    """The mask over `classes`. Other names are refused if `strict`, and dropped otherwise."""
    if not targets.named:
        if targets.mask.shape[1] != len(classes):
            raise InputError(
                f"y has {targets.mask.shape[1]} columns, but there are {len(classes)} classes. "
                "Give one column per class, in the order of classes_."
            )
        return targets.mask
    column = {name: j for j, name in enumerate(classes.tolist())}
    if strict and (unknown := [name for name in targets.classes.tolist() if name not in column]):
        raise InputError(f"y has {listing(unknown)}, which `classes` lacks. Add them to it.")
    mask = np.zeros((len(targets.mask), len(classes)), bool)
    for name, values in zip(targets.classes.tolist(), targets.mask.T, strict=True):
        if name in column:
            mask[:, column[name]] = values
    return mask
