"""From a user's table to labels. `pljax.fit`, ``pljax fit`` and the estimator all come here."""

from pljax.fitting._classifier import Classifier
from pljax.fitting._findings import Findings, findings_of
from pljax.fitting._fitted import Fitted
from pljax.fitting._folder import GENERATOR, check_out, files_of, read_folder, write_folder
from pljax.fitting._pipeline import ALONE, Options, Resolved, resolve
from pljax.fitting._saved import MODEL_FILE, load

__all__ = ["Fitted"]
