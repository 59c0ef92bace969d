"""What a fit has found out about a user's rows."""

from typing import Any

import numpy as np

from pljax import metrics
from pljax._files import csv_text
from pljax.data._table import Table
from pljax.estimator import PartialLabelClassifier

FIGURE_NAMES = {
    "noise_rate": "estimated share of sets that miss the truth",
    "doubtful_rows": "rows marked as doubtful",
    "covering_rate": "held-out predictions among their candidates",
    "approximated_accuracy": "held-out approximated accuracy",
    "resolved_accuracy": "resolved labels that are true",
    "held_out_accuracy": "held-out predictions that are true",
    "unseen_accuracy": "true predictions on rows without candidates",
}
_NEARLY_ALWAYS = 0.95


class Findings:
    """`offered` says which of the table's classes the classifier has."""

    def __init__(
        self, table: Table, classifier: PartialLabelClassifier, offered: np.ndarray
    ) -> None:
        self.table, self.classifier = table, classifier
        self.classes, self.candidates = classifier.classes_, table.candidates[:, offered]
        self._in_table = np.flatnonzero(offered)
        self.resolved = classifier.label_distributions_.argmax(1)
        self.probability = classifier.label_distributions_.max(1)
        self.miss = classifier.miss_probability_
        self.doubtful = self.miss > 0.5
        self.held_out = np.isfinite(classifier.held_out_logits_[:, 0])

    def accuracies(self) -> dict[str, tuple[float, int]]:
        """Against the true labels, each with its number of rows."""
        truth, labelled = self.table.truth, self.table.labelled
        judged = {
            "resolved_accuracy": (self.resolved, labelled),
            "held_out_accuracy": (self.classifier.held_out_logits_.argmax(1), self.held_out),
            "unseen_accuracy": (self.resolved, ~labelled),
        }
        return {
            name: (float((self._in_table[labels] == truth)[known].mean()), int(known.sum()))
            for name, (labels, rows) in judged.items()
            if (known := rows & (truth >= 0)).any()
        }

    def figures(self) -> dict[str, Any]:
        found = {
            "noise_rate": self.classifier.noise_rate_,
            "doubtful_rows": int(self.doubtful.sum()),
        }
        if self.held_out.any():
            logits, sets = (
                self.classifier.held_out_logits_[self.held_out],
                self.candidates[self.held_out],
            )
            found["covering_rate"] = float(metrics.covering_rate(logits, sets))
            found["approximated_accuracy"] = float(metrics.approximated_accuracy(logits, sets))
            found["baseline_covering_rate"] = float(sets.mean(0).max())
        table = self.table
        if (known := np.flatnonzero(table.labelled & (table.truth >= 0))).size:
            found["true_noise_rate"] = float(1 - table.candidates[known, table.truth[known]].mean())
        return found | {name: value for name, (value, _) in self.accuracies().items()}

    def entangled(self) -> tuple[list[list[str]], list[tuple[str, str, float]]]:
        """Groups that always occur together, and classes that nearly always come with another."""
        sets = self.candidates[~self.candidates.all(1)].astype(np.float32)
        both = sets.T @ sets
        share = both / both.diagonal().clip(1)[:, None]
        same = (share == 1) & (share.T == 1)
        groups = dict.fromkeys(tuple(self.classes[row].tolist()) for row in same if row.sum() > 1)
        share[same] = 0
        shadowed = [
            (str(self.classes[i]), str(self.classes[row.argmax()]), float(row.max()))
            for i, row in enumerate(share)
            if row.max() >= _NEARLY_ALWAYS
        ]
        return [list(group) for group in groups], shadowed

    def to_check(self, count: int) -> np.ndarray:
        order = np.argsort(np.where(self.doubtful, -self.miss, self.probability), kind="stable")
        return order[self.table.labelled[order]][:count]

    def labels_csv(self) -> str:
        columns: dict[str, Any] = {
            "id": self.table.ids,
            "label": self.classes[self.resolved].tolist(),
            "probability": self.probability.round(6).tolist(),
            "doubtful": self.doubtful.astype(int).tolist(),
            "miss_probability": [None if np.isnan(each) else each for each in self.miss.round(6)],
            "candidates": ["|".join(self.classes[row]) for row in self.candidates],
        }
        if self.table.is_test.any():
            columns["split"] = np.where(self.table.is_test, "test", "train").tolist()
        return csv_text(columns, zip(*columns.values(), strict=True))
