"""The page that a fit writes. It shows a bounded number of everything."""

import base64
import contextlib
import io
from typing import NamedTuple

import numpy as np

from pljax.errors import InputError, listing
from pljax.features import open_picture
from pljax.fitting import Results
from pljax.reports._verdict import notes
from pljax.reports.pages import render_page

_MOST_CLASSES = 30
_MOST_ROWS = 20
_MOST_VOTERS = 25
_CELLS_SHOWN = 4
_LONGEST_CELL = 40
_LONGEST_TEXT = 300
_THUMBNAIL = 96
_ACCURACIES = {
    "resolved_accuracy": "Resolved labels",
    "held_out_accuracy": "Held-out predictions, from the features alone",
    "unseen_accuracy": "Predictions on rows without candidates",
}


class _Example(NamedTuple):
    id: str
    pictures: list[str]
    texts: list[str]
    cells: dict[str, str]
    candidates: np.ndarray
    label: str
    probability: float
    doubtful: bool


def _thumbnail(path: str) -> str | None:
    with contextlib.suppress(InputError):
        picture = open_picture(path, _THUMBNAIL)
        picture.thumbnail((_THUMBNAIL, _THUMBNAIL))
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=80)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return None


def _examples(results: Results, rows: np.ndarray) -> list[_Example]:
    """With their pictures, their texts, and the cells of the columns that tell most."""
    table = results.table
    pictures = [name for name, kind in table.kinds.items() if kind == "picture"][:2]
    texts = [name for name, kind in table.kinds.items() if kind == "text"][:2]
    telling_first = dict.fromkeys([*results.telling_columns, *table.kinds])
    plain = [
        name for name in telling_first if table.kinds.get(name, "text") not in ("picture", "text")
    ]
    plain = plain[:_CELLS_SHOWN]
    cells = {}
    if table.sheet is not None:
        sheet = table.sheet.take(rows)
        cells = {name: sheet.text(name).tolist() for name in plain + texts}

    examples = []
    for place, row in enumerate(rows):
        thumbnails = [_thumbnail(table.features[name][row]) for name in pictures]
        example = _Example(
            id=table.ids[row],
            pictures=[each for each in thumbnails if each],
            texts=[cells[name][place][:_LONGEST_TEXT] for name in texts],
            cells={name: cells[name][place][:_LONGEST_CELL] for name in plain},
            candidates=results.classes[results.candidates[row]],
            label=results.classes[results.labels[row]],
            probability=results.probability[row],
            doubtful=results.doubtful[row],
        )
        examples.append(example)
    return examples


def _acceptable(results: Results, accuracy: float) -> tuple[int, float]:
    """How many of the surest open rows are expected to reach it, and their lowest probability."""
    ranked = np.sort(results.probability[results.least_sure])[::-1]
    count = int((ranked.cumsum() >= accuracy * np.arange(1, len(ranked) + 1)).sum())
    return count, float(ranked[count - 1]) if count else 1.0


def fit_page(results: Results, verdict: list[str]) -> str:
    sets = results.candidates
    offered = sets.sum(0)
    alone = sets[sets.sum(1) == 1].sum(0)
    resolved = np.bincount(results.labels[results.labelled], minlength=len(offered))
    commonest = np.argsort(-offered, kind="stable")[:_MOST_CLASSES]
    return render_page(
        "fit.html",
        title=f"Labels for {results.table.path.name}",
        listing=listing,
        verdict=verdict,
        has_features=results.has_features,
        informative=results.figures["features_informative"] or not results.has_features,
        figures=results.figures,
        open_rows=len(results.least_sure),
        acceptable=[(target, *_acceptable(results, target)) for target in (0.99, 0.95, 0.9)],
        least_sure=_examples(results, results.least_sure[:_MOST_ROWS]),
        pairs=[(pair, _examples(results, pair.rows)) for pair in results.confused_pairs],
        signal=list(results.telling_columns.items()),
        voters=results.voters,
        voters_measured=any(each.accuracy_low is not None for each in results.voters),
        voters_by_chance=bool(results.checks.random.any()),
        changed=results.labels_changed_without,
        most_voters=_MOST_VOTERS,
        classes=[(results.classes[j], offered[j], alone[j], resolved[j]) for j in commonest],
        accuracies=[(_ACCURACIES[name], *each) for name, each in results.accuracies.items()],
        reading=results.table.described(),
        notes=notes(results),
    )
