"""A finished fit, in Python."""

import dataclasses
import functools
import html
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pljax import _progress
from pljax._files import as_typed
from pljax.errors import InputError
from pljax.fitting._classifier import Classifier
from pljax.fitting._folder import REPORT
from pljax.learners import softmax
from pljax.tables import read_new

_NUMBERS = ("probability", "doubtful", "miss_probability", "votes", "accuracy", "guesses")
_LINES = {
    "expected_resolved_accuracy": "resolved labels that the model expects to be true",
    "noise_rate": "estimated share of sets that miss the truth",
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
        numeric = () if name == "to-check.csv" else _NUMBERS
        return frame.apply(
            lambda cells: pd.to_numeric(cells) if cells.name in numeric else cells.map(as_typed)
        )

    @functools.cached_property
    def labels(self) -> pd.DataFrame:
        """``labels.csv``, in the order of the rows."""
        return self._frame("labels.csv")

    @functools.cached_property
    def to_check(self) -> pd.DataFrame:
        """``to-check.csv``. Fill in its column "verified", and give it to `pljax.fit`."""
        return self._frame("to-check.csv")

    @functools.cached_property
    def voters(self) -> pd.DataFrame | None:
        """``voters.csv``, if there are voters."""
        return self._frame("voters.csv") if "voters.csv" in self._files else None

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
        model, classes = self._classifier, np.array(self._classifier.classes)
        if encoder is not None:
            model.extractor.use(encoder)
        features, ids, said = read_new(source, model.reading, **reading)
        with _progress.shown() as progress:
            logits = model.logits(features, progress)
        p = softmax(model.sharpness * logits)
        columns = {"id": ids, "label": classes[p.argmax(1)], "probability": p.max(1).round(6)}
        if sets is not None:
            columns["set"] = ["|".join(classes[row]) for row in model.sets(logits, sets, tight)]
        if probabilities:
            columns |= {f"p_{name}": p[:, j].round(6) for j, name in enumerate(classes)}
        if said is not None:
            p = model.posterior(logits, said)
            columns |= {
                "resolved_label": classes[p.argmax(1)],
                "resolved_probability": p.max(1).round(6),
            }
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        found = self.summary
        figures = {words: f"{found[name]:.1%}" for name, words in _LINES.items() if name in found}
        if "resolved_accuracy_interval" in found:
            words = "resolved labels that are true, by the verified sample"
            figures = {
                words: "{:.1%} to {:.1%}".format(*found["resolved_accuracy_interval"])
            } | figures
        lines = [f"  {words:56}{figure}" for words, figure in figures.items()]
        return "\n".join([*found.get("verdict", ()), *lines])

    def _repr_html_(self) -> str:
        page = html.escape(self._text(REPORT))
        style = "width: 100%; height: 40rem; border: 0"
        return f'<iframe sandbox srcdoc="{page}" style="{style}"></iframe>'
