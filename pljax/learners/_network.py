"""A network as a learner, through the engine. JAX is imported only when one is asked for."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from pljax.errors import InputError
from pljax.features import Inputs, Scaler, dense
from pljax.learners._base import Lesson, softmax

_SMALLEST_SHIFTED = 20  # pixels a side
_PLAUSIBLE = 0.01  # of the likeliest class's likelihood


def _network_inputs(inputs: Inputs, scaler: Scaler) -> np.ndarray:
    if inputs.images is not None:
        return inputs.images if inputs.images.dtype == np.uint8 else np.nan_to_num(inputs.images)
    sparse = [] if inputs.sparse is None else [dense(inputs.sparse)]
    return np.hstack([scaler(inputs), *sparse])


class NetworkModel(NamedTuple):
    """`module` is a built-in model's name, or else a module, which cannot be stored."""

    module: Any
    variables: dict[str, np.ndarray]
    scaler: Scaler
    offset: np.ndarray
    scale: np.ndarray
    classes: np.ndarray

    def logits(self, inputs: Inputs) -> np.ndarray:
        from pljax import models
        from pljax.training import Predictor

        rows, module = _network_inputs(inputs, self.scaler), self.module
        if isinstance(module, str | np.ndarray):
            module = models.BY_NAME[str(module)](int(self.classes))  # type: ignore[arg-type,call-arg]
        predictor = Predictor.of(module, rows.shape[1:], self.variables)
        return predictor.logits(rows, self.offset, self.scale)[None]


@dataclasses.dataclass
class NetworkSettings:
    """As `PartialLabelClassifier` describes them. `history` is filled by the last fit."""

    method: Any = "noise-aware"
    model: Any = None
    method_options: dict[str, Any] | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    weight_decay: float | None = None
    augmentation: Any = None
    history: dict[str, list[float]] = dataclasses.field(default_factory=dict)

    def fit(self, lesson: Lesson) -> NetworkModel:
        from pljax import data, methods, models, training

        if np.ptp(lesson.weights) > 0:
            raise InputError("A network takes only a sample_weight of 0 or 1. Repeat rows instead.")
        scaler, k = Scaler.of(lesson.inputs), lesson.log_likelihood.shape[1]
        rows, method = _network_inputs(lesson.inputs, scaler), self.method
        if isinstance(method, str):
            method = methods.get(method, **(self.method_options or {}))
        model = "mlp" if self.model is None else self.model
        module = models.build(model, k) if isinstance(model, str) else model
        scaling = data.scaling_of(rows, "standard") if rows.ndim == 4 else (np.zeros(1), np.ones(1))
        usual = training.recommended(
            method, rows.ndim == 4 and min(rows.shape[1:3]) >= _SMALLEST_SHIFTED
        )
        usual["batch_size"] = int(np.clip(len(rows) // 16, 16, usual["batch_size"]))
        usual |= {name: each for name, each in vars(self).items() if each is not None}
        # A method takes sets, so votes become the classes that they leave plausible.
        chances = softmax(lesson.log_likelihood)
        sets = chances >= _PLAUSIBLE * chances.max(1, keepdims=True)
        rates = usual["learning_rate"], usual["weight_decay"], usual["schedule"]
        trainer = training.Trainer(
            module,
            rows,
            [training.Run(method, sets, *rates, lesson.seed)],
            **{name: usual[name] for name in ("epochs", "batch_size", "augmentation")},
            offset=scaling[0],
            scale=scaling[1],
        ).fit()
        if trainer.diverged.any() or trainer.predict(rows).min() < 0:
            raise InputError(f"Training diverged in epoch {trainer.epoch}. Lower learning_rate.")
        self.history = {name: values[0].tolist() for name, values in trainer.history.items()}
        variables = training.Predictor(module, trainer.variables()).arrays()
        stored = model if isinstance(model, str) and model in models.BY_NAME else module
        return NetworkModel(stored, variables, scaler, scaling[0], scaling[1], np.array(k))
