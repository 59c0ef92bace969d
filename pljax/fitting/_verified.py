"""Labels that a person has checked. Random ones measure, and the others teach."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from pljax._files import as_typed
from pljax.errors import InputError, InputWarning, listing, nearest
from pljax.learners import log_softmax
from pljax.tables import Sheet, Table, open_source, true_labels

RANDOM, UNSURE = "random", "unsure"


class Verified(NamedTuple):
    labels: np.ndarray  # -1 where there is none
    random: np.ndarray

    @classmethod
    def none(cls, rows: int) -> "Verified":
        return cls(np.full(rows, -1), np.zeros(rows, bool))

    @property
    def teaching(self) -> np.ndarray:
        return np.where(self.random, -1, self.labels)


def _columns(sheet: Any, table: Table) -> tuple[str, str]:
    if isinstance(sheet, Sheet):
        identity = sheet.find("id") or sheet.find(next(iter(table.sources["id"]), "id"))
        if identity and (labels := sheet.find("verified")):
            return identity, labels
    raise InputError(f"{sheet.path} needs the columns id and verified, as to-check.csv has them.")


def _places(sheet: Sheet, column: str, table: Table, filled: np.ndarray) -> np.ndarray:
    ids = pd.Series(table.ids)
    # A spreadsheet saves 007 as 7.
    places = {name.lstrip("0") or "0": row for row, name in ids.items() if name.isdecimal()}
    places |= {name: row for row, name in ids.items()}
    names = sheet.text(column).map(as_typed)
    if (wrong := filled & names.isin(ids[ids.duplicated()]).to_numpy(bool)).any():
        raise sheet.fault(
            column, wrong, f"is the id of several rows of {table.path}. Pass a unique --id."
        )
    if (wrong := filled & ~names.isin(list(places)).to_numpy(bool)).any():
        raise sheet.fault(
            column, wrong, f"is no id in {table.path}. Mend it, or pass the same --id."
        )
    return names[filled].map(places).to_numpy(int)


def read_verified(
    sources: Sequence[Any], table: Table, classes: list[str]
) -> tuple[Verified, list[str]]:
    """Also returns the classes, with any that only a checker has named. Later files win."""
    found, known = Verified.none(len(table.ids)), classes
    for source in sources:
        sheet: Any = open_source(source)
        identity, column = _columns(sheet, table)
        sheet.columns[column] = sheet.text(column).map(as_typed)
        labels, classes = true_labels(sheet, column, classes)
        for name in classes[len(known) :]:
            if (close := nearest(name, known, 0.8)) and (labels == classes.index(name)).sum() == 1:
                raise sheet.fault(
                    column, labels == classes.index(name), f"is no class. Did you mean {close!r}?"
                )
        rows, reason = _places(sheet, identity, table, labels >= 0), sheet.find("reason")
        drawn = (sheet.text(reason).str.lower() == RANDOM).to_numpy(bool) if reason else labels < -1
        found.labels[rows], found.random[rows] = labels[labels >= 0], drawn[labels >= 0]
        if skipped := int((drawn & (labels < 0)).sum()) * bool((drawn & (labels >= 0)).any()):
            message = (
                f"{skipped} random rows are not verified. If they were the hard ones, the accuracy "
                "is overrated."
            )
            warnings.warn(message, InputWarning, stacklevel=1)
    if sources and (found.labels < 0).all():
        raise InputError("No row is verified. Type the true labels into the column verified.")
    if new := classes[len(known) :]:
        warnings.warn(
            f"Only verified labels name {listing(new)}. They are new classes.",
            InputWarning,
            stacklevel=1,
        )
    return found, classes


def sharpness(logits: np.ndarray, labels: np.ndarray) -> float:
    """The factor on the logits under which the labels are most probable. It stays near 1 on few."""
    log_factors, log_p = np.linspace(-1.5, 1.5, 61), log_softmax(logits)
    possible = np.flatnonzero(log_p[np.arange(len(labels)), labels] > -50)
    fits = [
        log_softmax(np.exp(f) * log_p)[possible, labels[possible]].sum() - 2 * f**2
        for f in log_factors
    ]
    return float(np.exp(log_factors[np.argmax(fits)]))


def accuracy_interval(errors: int, sample: int, rows: int, mended: int) -> tuple[float, float]:
    """An exact 95% interval for `rows` labels, of which `mended` wrong ones have been put right.

    `errors` were found in a random `sample` of them.
    """
    wrong = np.unique(np.linspace(errors, rows - sample + errors, 4000).round())
    law = scipy.stats.hypergeom(rows, wrong, sample)
    plausible = wrong[np.minimum(law.cdf(errors), law.sf(errors - 1)) > 0.025]
    low, high = (min(1.0, float(1 - (count - mended) / rows)) for count in plausible[[-1, 0]])
    return low, high
