"""A finished fit, in Python."""

import dataclasses
import functools
import html
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pljax import _progress
from pljax._files import as_typed
from pljax.errors import InputError, InputWarning
from pljax.fitting._classifier import Classifier
from pljax.fitting._folder import LABELS, REPORT, TO_CHECK, VOTERS
from pljax.tables import read_new

_TEXTS = ("id", "label", "candidates", "split", "voter", "confusion")
_LINES = {
    "covering_rate": "held-out predictions among their candidates",
    "approximated_accuracy": "held-out approximated accuracy",
    "resolved_accuracy": "resolved labels that match --truth, on those rows only",
    "held_out_accuracy": "held-out predictions that match it, on those rows only",
    "unseen_accuracy": "the same on rows without candidates",
}


@dataclasses.dataclass(eq=False, repr=False)
class Fitted:
    """What `pljax.fit` returns. In a notebook it shows its report.

    Attributes:
      summary: what ``fit --json`` prints.
    """

    _classifier: Classifier
    _files: Mapping[str, str | Path]
    summary: dict[str, Any]

    def _text(self, name: str) -> str:
        if name not in self._files:
            raise InputError(f"This fit has no {name}.")
        found = self._files[name]
        return found if isinstance(found, str) else found.read_text("utf-8")

    def _frame(self, name: str) -> pd.DataFrame:
        frame = pd.read_csv(io.StringIO(self._text(name)), dtype=str, keep_default_na=False)
        for column, cells in frame.items():
            is_text = name == TO_CHECK or column in _TEXTS
            frame[column] = cells.map(as_typed) if is_text else pd.to_numeric(cells)
        return frame

    @functools.cached_property
    def labels(self) -> pd.DataFrame:
        """``labels.csv``, in the order of the rows."""
        return self._frame(LABELS)

    @functools.cached_property
    def to_check(self) -> pd.DataFrame:
        """``to-check.csv``. Fill in its column "verified", and give it to `pljax.fit`."""
        return self._frame(TO_CHECK)

    @functools.cached_property
    def voters(self) -> pd.DataFrame | None:
        """``voters.csv``, if there are voters."""
        return self._frame(VOTERS) if VOTERS in self._files else None

    def predict(
        self,
        source: Any,
        *,
        probabilities: bool = False,
        sets: float | None = None,
        tight: bool = False,
        encoder: str | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Labels for new rows, from their features; and from their annotations too, if any.

        Args:
          source: a DataFrame, or a file's or a folder's path.
          probabilities: add one column per class.
          sets: add sets that hold the truth this often.
          tight: smaller sets, whose coverage rests on the model.
          encoder: where the fit's encoder is now, if it has moved.
          **reading: `sheet`, `encoding`, or the `features` of an array file.
        """
        if tight and sets is None:
            raise InputError("--tight applies to prediction sets. Add --sets 0.9, for example.")
        classifier = self._classifier
        classes = np.array(classifier.classes)
        if encoder is not None:
            classifier.extractor.use(encoder)
        features, ids, annotations = read_new(source, classifier.reading, **reading)
        with _progress.shown() as progress:
            inputs = classifier.extractor(features, progress)
        logits = classifier.scorer.logits(inputs)

        predicted = np.exp(classifier.log_probabilities(logits))
        columns = {
            "id": ids,
            "label": classes[predicted.argmax(1)],
            "probability": predicted.max(1).round(6),
        }
        if sets is not None:
            members = classifier.sets(logits, sets, tight)
            columns["set"] = ["|".join(classes[row]) for row in members]
        if probabilities:
            columns |= {f"p_{name}": predicted[:, j].round(6) for j, name in enumerate(classes)}
        annotations = [each for each in annotations if each.candidates.any()]
        for kind in {each.kind for each in annotations} - classifier.sources.keys():
            message = f"The model was fitted without {kind}, so those of the new rows are ignored."
            warnings.warn(message, InputWarning, stacklevel=2)
        if annotations:
            logits = classifier.recall(inputs, annotations, logits)
            resolved = classifier.resolve(annotations, logits)
            columns["resolved_label"] = classes[resolved.argmax(1)]
            columns["resolved_probability"] = resolved.max(1).round(6)
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        summary = self.summary
        lines = list(summary.get("verdict", ()))
        if summary.get("features", 1):
            lines += [
                f"  {words:56}{summary[n]:.1%}" for n, words in _LINES.items() if n in summary
            ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        page = html.escape(self._text(REPORT))
        style = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox srcdoc="{page}" style="{style}"></iframe>'
