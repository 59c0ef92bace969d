"""The page that a fit writes. It shows a bounded number of everything."""

import base64
import contextlib
import io
from typing import Any

import numpy as np

from pljax.errors import InputError, listing
from pljax.features import open_picture
from pljax.fitting import Findings
from pljax.reports._verdict import notes, verdict
from pljax.reports.pages import render_page

_MOST_CLASSES, _MOST_ROWS, _MOST_PAIRS, _MOST_COLUMNS, _MOST_VOTERS = 30, 20, 5, 8, 25
_CELLS_SHOWN, _LONGEST_TEXT, _THUMBNAIL = 4, 300, 96
_ACCURACIES = {
    "resolved_accuracy": "Resolved labels",
    "held_out_accuracy": "Held-out predictions, from the features alone",
    "unseen_accuracy": "Predictions on rows without candidates",
}


def _thumbnail(path: str) -> str | None:
    with contextlib.suppress(InputError):
        picture, file = open_picture(path, _THUMBNAIL), io.BytesIO()
        picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
        picture.save(file, "JPEG", quality=80)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return None


def _rows(found: Findings, rows: np.ndarray, telling: list[str]) -> list[dict[str, Any]]:
    """With their pictures, their texts, and the cells of the columns that tell most."""
    table, sheet = found.table, found.table.sheet and found.table.sheet.take(rows)
    by_kind = {
        kind: [n for n, own in table.kinds.items() if own == kind][:2]
        for kind in ("picture", "text")
    }
    plain = [
        n
        for n in dict.fromkeys([*telling, *table.kinds])
        if table.kinds.get(n) not in (None, *by_kind)
    ]
    cells = {
        name: sheet.text(name).tolist() for name in plain[:_CELLS_SHOWN] + by_kind["text"] if sheet
    }
    return [
        {
            "id": table.ids[row],
            "pictures": [
                each for n in by_kind["picture"] if (each := _thumbnail(table.features[n][row]))
            ],
            "texts": [cells[name][place][:_LONGEST_TEXT] for name in by_kind["text"]],
            "cells": [(name, cells[name][place][:40]) for name in plain[:_CELLS_SHOWN]],
            "candidates": found.classes[found.said.candidates[row]],
            "label": found.classes[found.labels[row]],
            "probability": found.probability[row],
            "doubtful": found.doubtful[row],
        }
        for place, row in enumerate(rows)
    ]


def fit_page(found: Findings) -> str:
    sets, signal = found.said.candidates, found.signal(_MOST_COLUMNS)
    offered, alone = sets.sum(0), sets[sets.sum(1) == 1].sum(0)
    resolved = np.bincount(found.labels[found.labelled], minlength=len(offered))
    telling, pairs = [name for name, _ in signal], found.confusions(_MOST_PAIRS)
    return render_page(
        "fit.html",
        title=f"Labels for {found.table.path.name}",
        listing=listing,
        verdict=verdict(found),
        informative=found.informative or not found.resolved.inputs.blocks,
        figures=found.figures,
        rows=int(found.labelled.sum()),
        acceptable=[(target, *found.acceptable(target)) for target in (0.99, 0.95, 0.9)],
        least_sure=_rows(found, found.least_sure()[:_MOST_ROWS], telling),
        pairs=[pair | {"rows": _rows(found, pair["rows"], telling)} for pair in pairs],
        signal=signal,
        voters=found.voters,
        most_voters=_MOST_VOTERS,
        classes=[
            (found.classes[j], offered[j], alone[j], resolved[j])
            for j in np.argsort(-offered, kind="stable")[:_MOST_CLASSES]
        ],
        accuracies=[(_ACCURACIES[name], *each) for name, each in found.accuracies().items()],
        reading=found.table.described(),
        notes=notes(found),
    )
