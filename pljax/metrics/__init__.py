"""Judging a model, and hedging its predictions, without true labels.

Use rows that the model was not trained on. Rows without candidates are left out.
"""

from pljax.metrics._accuracy import (
    Estimate,
    approximated_accuracy,
    covering_rate,
    unbiased_accuracy,
)
from pljax.metrics._conformal import conformal_threshold, prediction_sets

__all__ = [
    "Estimate",
    "approximated_accuracy",
    "conformal_threshold",
    "covering_rate",
    "prediction_sets",
    "unbiased_accuracy",
]
