"""`PartialLabelClassifier`."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pljax import kernel, metrics
from pljax._checks import check_range
from pljax.data._dataset import scaling_of
from pljax.data._limits import check_cells
from pljax.errors import InputError, InputWarning
from pljax.estimator._network import fit_network
from pljax.estimator._targets import aligned, as_targets

_ENGINE_ONLY = (
    "model",
    "method_options",
    "epochs",
    "batch_size",
    "learning_rate",
    "weight_decay",
    "augmentation",
)
_MOST_CALIBRATION_ROWS = 20_000
_FARTHEST = 1e6  # deviations; beyond it, squares would overflow


class PartialLabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that learns from candidate sets, of which some may miss the truth.

    Args:
      method: "kernel", a name for `pljax.methods.get`, or a `Method`. "auto" is the kernel learner
        for tables, and noise-aware for images or if any of the next seven arguments is given.
      model: a name for `pljax.models.build`, or your own linen module. None is the MLP.
      method_options: the method's own, such as ``{"beta": 2.0}``.
      epochs: None takes noise-aware's, as do the next three. The schedule is a cosine.
      batch_size: None is at most 256, and smaller on small data.
      learning_rate: of SGD.
      weight_decay: of SGD.
      augmentation: an `Augmentation`. None is noise-aware's own for it, and nothing for others.
      validation_fraction: the share of rows that a network holds out, to be calibrated and judged.
      classes: all class names, to fix them across splits or to name a bare mask's columns.
      random_state: as everywhere in scikit-learn.

    Attributes:
      classes_: the class names, in the order of every per-class column.
      transduction_: the most probable true label of each training row.
      label_distributions_: ``[rows, k]``, the posterior behind it.
      miss_probability_: for each row, the chance that its set misses the truth; NaN if it is empty.
      noise_rate_: the mean of those, over the rows that taught.
      held_out_logits_: ``[rows, k]`` from a fit that did not see the row; NaN where there is none.
      history_: lists by round or epoch: held-out "covering" and "approximated", and any "loss".

    Examples:
      >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2], [9.0], [9.1]]
      >>> y = [["ant"], ["ant", "bee"], ["ant"], ["bee"], ["bee", "fly"], ["bee"], ["fly"], ["fly"]]
      >>> PartialLabelClassifier().fit(X, y).transduction_[[1, 4]].tolist()
      ['ant', 'bee']
    """

    def __init__(
        self,
        *,
        method: Any = "auto",
        model: Any = None,
        method_options: dict[str, Any] | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        augmentation: Any = None,
        validation_fraction: float = 0.1,
        classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.model = model
        self.method_options = method_options
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.augmentation = augmentation
        self.validation_fraction = validation_fraction
        self.classes = classes
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags

    def fit(self, X: Any, y: Any) -> "PartialLabelClassifier":
        """Learns from `X`, a table or images, in which NaN stands for the column's mean.

        `y` is a mask (dense, sparse or a DataFrame), lists of class names, or ordinary labels. A
        row with no candidate, or with all of them, gets a label but does not teach.
        """
        check_range("validation_fraction", self.validation_fraction, 0, 1, "[)")
        inputs, targets = self._validated(X, reset=True), as_targets(y)
        check_consistent_length(inputs, targets.mask)
        classes = targets.classes if self.classes is None else np.asarray(self.classes)
        candidates = aligned(targets, classes, strict=True)
        teaching = self._teaching_rows(candidates)
        self._learn_scaling(inputs[teaching])
        scaled, sets = self._scaled(inputs[teaching]), candidates[teaching]
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        fit: Any
        if self._uses_kernel(inputs):
            fit, held = kernel.fit(scaled, sets, seed=seed), np.ones(len(sets), bool)
        else:
            fit = fit_network(self, scaled, sets, seed)
            held = fit.held_out
        self.classes_, self._model, self.history_ = classes, fit.model, fit.history

        posterior = np.empty(candidates.shape)
        posterior[teaching] = fit.posterior
        if not teaching.all():
            posterior[~teaching] = softmax(fit.model.logits(self._scaled(inputs[~teaching])), 1)
        self.label_distributions_ = posterior / posterior.sum(1, keepdims=True)
        self.transduction_ = classes[posterior.argmax(1)]
        missed = (self.label_distributions_ * ~candidates).sum(1)
        self.miss_probability_ = np.where(candidates.any(1), missed, np.nan)
        self.noise_rate_ = float(missed[teaching].mean())
        judged = np.flatnonzero(teaching)[held]
        self.held_out_logits_ = np.full(candidates.shape, np.nan)
        self.held_out_logits_[judged] = fit.logits[held]
        kept = np.random.default_rng(seed).permutation(judged)[:_MOST_CALIBRATION_ROWS]
        self._calibration = self.held_out_logits_[kept], candidates[kept], posterior[kept]
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._logits(X).argmax(1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._logits(X), 1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_softmax(self._logits(X), 1)

    def predict_sets(self, X: Any, *, coverage: float = 0.9, tight: bool = False) -> np.ndarray:
        """Bool ``[rows, k]``: sets that hold the true label about this often, or more.

        See `pljax.metrics.conformal_threshold`. Its guarantee holds for a network; the kernel
        learner's left-out scores only approximate held-out ones. With `tight`, held-out rows count
        by their posterior: the sets are smaller, and their coverage rests on the model.
        """
        logits = self._logits(X)
        held_out, candidates, posterior = self._calibration
        if not len(held_out):
            raise InputError("Sets need held-out rows. Fit on more, or raise validation_fraction.")
        threshold = metrics.conformal_threshold(
            held_out, candidates, coverage=coverage, weights=posterior if tight else None
        )
        return np.asarray(metrics.prediction_sets(logits, threshold))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The covering rate: how often the prediction is a candidate. For labels, the accuracy."""
        best, targets = self._logits(X).argmax(1), as_targets(y)
        check_consistent_length(best, targets.mask, sample_weight)
        if not targets.mask.any():
            raise InputError("No row of y has a candidate, so there is nothing to score against.")
        covered = aligned(targets, self.classes_, strict=False)[np.arange(len(best)), best]
        weights = targets.mask.any(1) * (1 if sample_weight is None else np.asarray(sample_weight))
        return float(np.average(covered, weights=weights))

    def _uses_kernel(self, inputs: np.ndarray) -> bool:
        given = [name for name in _ENGINE_ONLY if getattr(self, name) is not None]
        if self.method == "kernel" and given:
            raise InputError(f"The kernel learner takes no {given[0]}. Drop it, or name a method.")
        return self.method == "kernel" or (self.method == "auto" and inputs.ndim == 2 and not given)

    @staticmethod
    def _teaching_rows(candidates: np.ndarray) -> np.ndarray:
        sizes, classes = candidates.sum(1), candidates.shape[1]
        if not sizes.any():
            raise InputError("No row has a candidate, so there is nothing to learn from.")
        if classes < 2:
            raise InputError("y has only 1 class. A classifier needs at least two.")
        if (sizes[sizes > 0] == classes).all():
            raise InputError("Every set holds all classes, so there is nothing to learn from.")
        if empty := int((sizes == 0).sum()):
            message = f"{empty} of {len(sizes)} rows have no candidates, and do not teach."
            warnings.warn(message, InputWarning, stacklevel=3)
        return (sizes > 0) & (sizes < classes)

    def _validated(self, X: Any, *, reset: bool) -> np.ndarray:
        inputs = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32, np.uint8],
            ensure_all_finite="allow-nan",
            allow_nd=True,
        )
        if scipy.sparse.issparse(inputs):
            check_cells("X", inputs.shape)
            inputs = inputs.toarray()
        inputs = inputs[..., None] if inputs.ndim == 3 else inputs
        if reset:
            self._input_shape = inputs.shape[1:]
        if inputs.shape[1:] != self._input_shape or not inputs.size:
            raise InputError(
                f"Rows must have the shape {self._input_shape}, not {inputs.shape[1:]}."
            )
        return inputs.reshape(len(inputs), -1) if self.method == "kernel" else inputs

    def _learn_scaling(self, inputs: np.ndarray) -> None:
        missing, others = np.isnan(inputs), tuple(range(inputs.ndim - 1))
        binary = ((inputs == 0) | (inputs == 1) | missing).all(others)
        if missing.any():
            means = np.nansum(inputs, others) / (~missing).sum(others).clip(1)
            inputs = np.where(missing, means, inputs)
        self._offset, scale = scaling_of(inputs, "standard")
        # Standardised, the indicator of a rare category would outweigh every measurement.
        self._scale = np.where(binary, 1, scale)

    def _scaled(self, inputs: np.ndarray) -> np.ndarray:
        scaled = np.empty(inputs.shape, np.float32)
        for start in range(0, len(inputs), 1024):
            block = (inputs[start : start + 1024] - self._offset) / self._scale
            scaled[start : start + 1024] = np.nan_to_num(block.clip(-_FARTHEST, _FARTHEST))
        return scaled

    def _logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "classes_")
        return self._model.logits(self._scaled(self._validated(X, reset=False)))
