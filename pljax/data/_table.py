"""A user's file, once it is understood."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pljax.data._dataset import Dataset, Split
from pljax.data._features import Encoding, encode, learn_encoding
from pljax.errors import InputError

_TEST_SHARE = 0.2


class Roles(NamedTuple):
    """The columns or variables that the user has named."""

    candidates: list[str] | None = None
    truth: str | None = None
    id: str | None = None
    features: list[str] | None = None
    sheet: str | None = None


@dataclasses.dataclass(eq=False)
class Table:
    """Attributes:
    features: typed columns, with `kinds`; or an array of rows.
    candidates: bool ``[rows, k]``. Unlabelled rows and test rows are empty.
    truth: int ``[rows]``, -1 where unknown.
    is_test: the rows that the file itself sets aside.
    ids: text, from the id column or else counted from 1.
    sources: for each role, the columns or variables that fill it.
    notes: what the user should know about the reading.
    notation: the decimal mark and the columns' units, which later files are held to.
    """

    path: Path
    features: Any
    kinds: dict[str, str]
    candidates: np.ndarray
    truth: np.ndarray
    classes: list[str]
    is_test: np.ndarray
    ids: list[str]
    sources: dict[str, list[str]]
    notes: list[str]
    notation: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def labelled(self) -> np.ndarray:
        return self.candidates.sum(1) > 0

    def require_candidates(self) -> None:
        if self.labelled.any():
            return
        if self.sources["candidates"]:
            raise InputError(f"No row of {self.path} has a candidate. Fill in at least some.")
        name = self.sources["truth"][0]
        raise InputError(
            f"{self.path} is ordinary supervised data: {name!r} has one label per row, and there "
            f"are no candidate sets.\nPass --candidates {name} to use it as it is, or simulate "
            f"sets: pljax run --dataset {self.path} --case 1"
        )

    def summary(self) -> dict[str, Any]:
        sizes = self.candidates.sum(1)[self.labelled]
        return {
            "rows": len(sizes),
            "features": int(np.prod(self.features.shape[1:])),
            "classes": len(self.classes),
            "mean_candidates": float(sizes.mean()),
            "unlabelled_rows": int((~self.labelled & ~self.is_test).sum()),
            "test_rows": int(self.is_test.sum()),
            "rows_with_truth": int((self.truth >= 0).sum()),
            "class_names": self.classes,
            "sources": self.sources,
            "notes": self.notes,
        }

    def inputs(self, training: np.ndarray) -> tuple[np.ndarray, Encoding | None]:
        """Every row as numbers, by an encoding that is learnt from the `training` rows alone."""
        if not isinstance(self.features, pd.DataFrame):
            return self.features, None
        encoding = learn_encoding(self.features, self.kinds, training)
        return encode(self.features, encoding), encoding


def as_dataset(table: Table, fingerprint: str, shuffler: np.random.Generator) -> Dataset:
    """The file's own split, or else a fifth for testing. Unlabelled rows are dropped."""
    usable = table.labelled if table.labelled.any() else table.truth >= 0
    test = table.is_test
    if not test.any():
        rows = shuffler.permutation(np.flatnonzero(usable))
        test = np.isin(np.arange(len(usable)), rows[: max(1, round(len(rows) * _TEST_SHARE))])
    train = usable & ~test
    if not train.any():
        raise InputError(f"{table.path} has too few labelled rows to split. Add more.")
    inputs = table.inputs(train)[0]
    if np.isnan(inputs).any():
        means = np.nansum(inputs[train], 0) / (~np.isnan(inputs[train])).sum(0).clip(1)
        inputs = np.where(np.isnan(inputs), means, inputs)
    if inputs.ndim == 2:
        inputs = inputs - inputs[train].mean(0)  # before float32 rounds a large offset
    inputs = inputs[..., None] if inputs.ndim == 3 else inputs
    splits = (
        Split(inputs[rows], table.truth[rows], table.candidates[rows]) for rows in (train, test)
    )
    return Dataset(str(table.path), next(splits), next(splits), tuple(table.classes), fingerprint)
