"""The page that a fit writes. It shows a bounded number of everything."""

from typing import NamedTuple

import numpy as np

from pljax.fitting import Results
from pljax.reports._rows import ShownRow, annotations_in_words, shown_rows
from pljax.reports._verdict import Verdict, notes, percents, promised
from pljax.reports.pages import render_page

_MOST_CLASSES = 30
_MOST_ROWS = 12
_MOST_VOTERS = 25
_CELLS_SHOWN = 4
_TEXTS_SHOWN = 2
_THUMBNAIL = 96
_ACCURACIES = {
    "resolved_accuracy": "Resolved labels",
    "held_out_accuracy": "Held-out predictions, from the features alone",
    "unseen_accuracy": "Predictions on rows without candidates",
}


class _Example(NamedTuple):
    row: ShownRow
    annotations: str
    label: str
    probability: float
    doubtful: bool


class _ClassRow(NamedTuple):
    """`figures` are the share, the precision and the recall with their bounds, if measured."""

    name: str
    rows: int
    accepted: int
    figures: list[np.ndarray]


def _examples(results: Results, rows: np.ndarray) -> list[_Example]:
    """With their pictures, their texts, and the cells of the columns that tell most."""
    own = results.survey.answers.columns
    features = own.features
    telling_first = dict.fromkeys([*results.telling_columns, *features])
    shown = [each for each in telling_first if each in features]
    texts = [each for each in shown if own.kind(each) == "text"][:_TEXTS_SHOWN]
    plain = [each for each in shown if own.kind(each) not in ("text", "picture")][:_CELLS_SHOWN]
    return [
        _Example(
            row=shown_row,
            annotations=words,
            label=results.classes[results.labels[row]],
            probability=results.probability[row],
            doubtful=results.doubtful[row],
        )
        for row, shown_row, words in zip(
            rows,
            shown_rows(results, rows, texts + plain, _THUMBNAIL),
            annotations_in_words(results, rows),
            strict=True,
        )
    ]


def _class_rows(results: Results) -> list[_ClassRow]:
    """The largest first. Of very many, the smallest are kept too, since they go wrong most."""
    classes = len(results.classes)
    rows = np.bincount(results.labels[results.labelled], minlength=classes)
    accepted = np.bincount(results.labels[results.labelled & results.accepted], minlength=classes)
    order = np.argsort(-rows, kind="stable")
    if classes > _MOST_CLASSES:
        order = np.concatenate([order[: _MOST_CLASSES // 2], order[-_MOST_CLASSES // 2 :]])
    figures = results.class_figures or ()
    return [
        _ClassRow(results.classes[j], rows[j], accepted[j], [each[:, j] for each in figures])
        for j in order
    ]


def _next_step(results: Results) -> str:
    """In a few words. Once random checks add little, it is the rows that are not accepted."""
    rows = len(results.offer.rows)
    if results.figures["checks_needed"] == 0:
        rows = int((results.labelled & ~results.accepted).sum())
    return {0: "None needed", 1: "Check 1 row"}.get(rows, f"Check {rows:,} rows")


def fit_page(results: Results, verdict: Verdict) -> str:
    return render_page(
        "fit.html",
        title=f"Labels for {results.table.path.name}",
        percents=percents,
        promised=promised,
        verdict=verdict,
        accuracy=results.accuracy,
        rows=len(results.labels),
        checked=int(results.checks.checked.sum()),
        proven=results.proven,
        next_step=_next_step(results),
        classes=_class_rows(results),
        class_count=len(results.classes),
        voters=results.voters,
        voters_measured=any(each.accuracy_low is not None for each in results.voters),
        voters_by_chance=bool(results.checks.random.any()),
        changed=results.labels_changed_without,
        most_voters=_MOST_VOTERS,
        history=results.ledger.history,
        has_features=results.has_features,
        figures=results.figures,
        signal=list(results.telling_columns.items()),
        accuracies=[(_ACCURACIES[name], *each) for name, each in results.accuracies.items()],
        reading=results.table.described(),
        notes=notes(results),
        pairs=[(pair, _examples(results, pair.rows)) for pair in results.confused_pairs],
        least_sure=_examples(results, results.least_sure[:_MOST_ROWS]),
    )
