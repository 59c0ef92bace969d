"""A user's file as a dataset for experiments."""

import dataclasses
import hashlib

import numpy as np
import pandas as pd

from pljax import features
from pljax._files import digest
from pljax.data import Dataset, Split
from pljax.errors import InputError
from pljax.runs import plench
from pljax.tables import Table
from pljax.training import Stream

_TEST_SHARE = 0.2


def _split(table: Table, seed: int, as_plench: bool) -> tuple[np.ndarray, np.ndarray]:
    """The file's own split, or else a fifth for testing. Unlabelled rows are dropped."""
    usable = np.flatnonzero(table.labelled if table.labelled.any() else table.truth >= 0)
    if table.is_test.any():
        return usable[~table.is_test[usable]], np.flatnonzero(table.is_test)
    if as_plench:
        train, test = plench.split(len(usable), seed)
        return usable[train], usable[test]
    rows = np.random.default_rng([seed, Stream.SPLIT]).permutation(usable)
    count = max(1, round(len(rows) * _TEST_SHARE))
    return np.sort(rows[count:]), np.sort(rows[:count])


def as_dataset(table: Table, seed: int, as_plench: bool = False) -> Dataset:
    train, test = _split(table, seed, as_plench)
    if not len(train):
        raise InputError(f"{table.path} has too few labelled rows to split. Add more.")
    inputs, encoding, sources = table.features, None, table.sources
    if isinstance(inputs, pd.DataFrame):
        kinds = {name: kind for name, kind in table.kinds.items() if kind in features.PLAIN_KINDS}
        if not kinds:
            raise InputError(f"{table.path} has no numbers or categories. Use pljax fit on it.")
        encoding = features.learn_encoding(inputs, kinds, train)
        inputs, sources = features.encode(inputs, encoding), sources | {"features": list(kinds)}
    inputs, centre = features.dense(inputs), 0.0
    if np.isnan(inputs).any():
        means = np.nansum(inputs[train], 0) / (~np.isnan(inputs[train])).sum(0).clip(1)
        inputs = np.where(np.isnan(inputs), means, inputs)
    if inputs.ndim == 2:
        centre = inputs[train].mean(0)
        inputs = inputs - centre  # before float32 rounds a large offset
    inputs = inputs[..., None] if inputs.ndim == 3 else inputs
    parts = [
        Split(inputs[rows], table.truth[rows], table.candidates[rows]) for rows in (train, test)
    ]
    # The same file with other --candidates or --features is other data.
    fingerprint = hashlib.sha256(f"{digest(table.path)} {sources}".encode()).hexdigest()
    dataset = Dataset(str(table.path), parts[0], parts[1], tuple(table.classes), fingerprint)
    origin = {"rows": train, "centre": centre, "encoding": encoding, "notation": table.notation}
    return dataclasses.replace(dataset, origin=origin)
