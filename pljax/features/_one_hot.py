"""A table as one dense matrix, for experiments and for models of format 1."""

from typing import Any

import numpy as np
import pandas as pd

from pljax._limits import check_cells

PLAIN_KINDS = ("number", "date", "category")
MOST_LEVELS = 100

Encoding = list[dict[str, Any]]  # one entry per column; it is stored with a model


def learn_encoding(frame: pd.DataFrame, kinds: dict[str, str], rows: np.ndarray) -> Encoding:
    """From these rows alone."""
    encoding: Encoding = []
    for name, kind in kinds.items():
        values = frame[name][rows]
        if kind == "category":
            counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
            entry: dict[str, Any] = {"levels": sorted(counts.index[:MOST_LEVELS])}
        else:
            fill = float(values.median()) if values.notna().any() else 0.0
            entry = {"fill": fill, "flag_missing": bool(values.isna().any())}
        encoding.append({"name": name, "kind": kind, **entry})
    return encoding


def encode(frame: pd.DataFrame, encoding: Encoding) -> np.ndarray:
    """One column per number, per level of a category, and per flag of missing values."""
    widths = [len(e["levels"]) if "levels" in e else 1 + e["flag_missing"] for e in encoding]
    check_cells("The encoded table", (len(frame), sum(widths)))
    inputs = np.zeros((len(frame), sum(widths)))
    for each, start in zip(encoding, np.cumsum([0, *widths]), strict=False):
        values = frame[each["name"]]
        if each["kind"] == "category":
            codes = pd.Index(each["levels"]).get_indexer(values)
            inputs[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
        else:
            inputs[:, start] = values.fillna(each["fill"])
            if each["flag_missing"]:
                inputs[:, start + 1] = values.isna()
    return inputs
