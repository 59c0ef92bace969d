"""From a user's table to labels. `pljax.fit`, ``pljax fit`` and the estimator all come here.

`_pipeline` has the steps in order: features and folds, then `_loop`, then `_calibration`.
"""

from pljax.fitting._classifier import Classifier
from pljax.fitting._fitted import Fitted
from pljax.fitting._folder import (
    CHECK_PAGE,
    CLASSES,
    GENERATOR,
    LABELS,
    REPORT,
    TO_CHECK,
    VERIFIED,
    VOTERS,
    check_out,
    read_folder,
    recover,
    stored_checks,
    write_folder,
)
from pljax.fitting._offer import Goal
from pljax.fitting._pipeline import Fit, Options, fit_rows
from pljax.fitting._results import Results, fit_table, held_out_scores

__all__ = ["Fitted"]
