"""The CSV files that a fit writes."""

from collections.abc import Mapping, Sequence

import numpy as np

from pljax._files import csv_text
from pljax.fitting import LABELS, TO_CHECK, VERIFIED, VOTERS, Results
from pljax.tables import RANDOM, UNSURE

_MOST_OWN_COLUMNS = 200
_RESERVED = ("id", "reason", "verified")


def _csv(columns: Mapping[str, Sequence[object]]) -> str:
    return csv_text(columns, zip(*columns.values(), strict=True))


def _joined(classes: np.ndarray, sets: np.ndarray) -> list[str]:
    """Each set as ``cat|dog``. Most rows repeat a set, and each is joined only once."""
    packed = np.ascontiguousarray(np.packbits(sets, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    joined = np.array(["|".join(classes[sets[row]]) for row in first], object)
    return joined[index].tolist()


def _labels(results: Results) -> str:
    miss = results.miss_probability.round(6)
    columns = {
        "id": results.table.ids,
        "label": results.classes[results.labels].tolist(),
        "probability": results.probability.round(6).tolist(),
        "doubtful": results.doubtful.astype(int).tolist(),
        "miss_probability": np.where(np.isnan(miss), None, miss).tolist(),  # type: ignore[call-overload]
        "candidates": _joined(results.classes, results.candidates),
    }
    if results.table.is_test.any():
        columns["split"] = np.where(results.table.is_test, "test", "train").tolist()
    return _csv(columns)


def _to_check(results: Results) -> str:
    """Without the model's own label, which would sway the checker."""
    table = results.table
    rows = np.concatenate([results.random_rows, results.unsure_rows])
    columns = {
        "id": [table.ids[row] for row in rows],
        "reason": [RANDOM] * len(results.random_rows) + [UNSURE] * len(results.unsure_rows),
    }
    # With one row a vote, the table's own columns would show only the first vote.
    vote_columns = [name for each in table.found if each.layout == "long" for name in each.columns]
    if table.sheet is not None:
        sheet = table.sheet.take(rows)
        hidden = table.sources["id"] + table.sources["truth"] + vote_columns
        shown = [name for name in sheet.columns if name not in hidden]
        for name in shown[:_MOST_OWN_COLUMNS]:
            header = f"{name} (own)" if name.casefold() in _RESERVED else name
            columns[header] = sheet.text(name).tolist()
    if table.sheet is None or vote_columns:
        columns["candidates"] = _joined(results.classes, results.candidates[rows])
    columns["verified"] = [""] * len(rows)
    return _csv(columns)


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, 4)


def _voters(results: Results) -> str:
    voters = results.voters
    columns: dict[str, Sequence[object]] = {
        "voter": [each.voter for each in voters],
        "votes": [each.votes for each in voters],
        "accuracy": [_rounded(each.accuracy) for each in voters],
        "guesses": [int(each.guesses) for each in voters],
        "confusion": [each.confusion for each in voters],
        "accuracy_low": [_rounded(each.accuracy_low) for each in voters],
        "accuracy_high": [_rounded(each.accuracy_high) for each in voters],
        "checked_votes": [each.checked_votes for each in voters],
        "agreement": [_rounded(each.agreement) for each in voters],
        "labels_changed_without": [results.labels_changed_without[each.voter] for each in voters],
    }
    return _csv(columns)


def _verified(results: Results) -> str:
    checks = results.checks
    rows = np.flatnonzero(checks.checked)
    reasons = np.select([checks.random, checks.unsure], [RANDOM, UNSURE], "")
    columns = {
        "id": [results.table.ids[row] for row in rows],
        "reason": reasons[rows].tolist(),
        "verified": results.classes[checks.labels[rows]].tolist(),
    }
    return _csv(columns)


def fit_tables(results: Results) -> dict[str, str]:
    """Each file's text, by its name."""
    files = {LABELS: _labels(results), TO_CHECK: _to_check(results)}
    if results.voters:
        files[VOTERS] = _voters(results)
    if results.checks.checked.any():
        files[VERIFIED] = _verified(results)
    return files
