"""The closed-form learner for tables: kernel ridge regression on leave-one-out weights.

`pljax.PartialLabelClassifier` is the public way in.
"""

from pljax.kernel._learner import Fit, KernelModel, fit

__all__ = ["Fit", "KernelModel", "fit"]
