"""The scikit-learn estimator."""

from pljax.estimator._classifier import PartialLabelClassifier

__all__ = ["PartialLabelClassifier"]
