"""The estimator's way through the engine."""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np

from pljax import methods, metrics, models, noise
from pljax.augment import Augmentation
from pljax.data._dataset import RowView
from pljax.errors import InputError
from pljax.runs.defaults import defaults
from pljax.training import Run, Trainer
from pljax.training._forward import mode_arguments

_BLOCK = 256
_FEWEST_HELD_OUT = 10
_SMALLEST_SHIFTED = 20  # pixels a side


@functools.partial(jax.jit, static_argnums=0)
def _apply(module: nn.Module, variables: Any, inputs: jax.Array) -> Any:
    return module.apply(variables, inputs, **mode_arguments(module, False))


class NetworkModel(NamedTuple):
    module: nn.Module
    variables: Any
    factor: float

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        variables, parts = jax.device_put(self.variables), []
        for start in range(0, len(inputs), _BLOCK):
            rows = inputs[start : start + _BLOCK]
            full = np.resize(rows, (_BLOCK, *rows.shape[1:]))
            parts.append(np.asarray(_apply(self.module, variables, full), np.float64)[: len(rows)])
        return np.concatenate(parts) * self.factor


class NetworkFit(NamedTuple):
    model: NetworkModel
    logits: np.ndarray
    posterior: np.ndarray
    history: dict[str, list[float]]
    held_out: np.ndarray


def _trainer(
    settings: Any, inputs: Any, candidates: np.ndarray, seed: int
) -> tuple[Trainer, Any, Any]:
    method = "noise-aware" if settings.method == "auto" else settings.method
    if isinstance(method, str):
        method = methods.get(method, **(settings.method_options or {}))
    module = "mlp" if settings.model is None else settings.model
    if isinstance(module, str):
        module = models.build(module, candidates.shape[1])
    if not isinstance(module, nn.Module) or not isinstance(method, methods.Method):
        raise InputError(
            "Give model as a name or a linen module, and method as a name or a Method."
        )
    shiftable = len(inputs.shape) == 4 and min(inputs.shape[1:3]) >= _SMALLEST_SHIFTED
    usual = defaults("", "", "", "noise-aware", images=shiftable)
    usual["batch_size"] = int(np.clip(len(inputs) // 16, 16, usual["batch_size"]))
    usual["augmentation"] = None
    if method.posterior is not None:
        usual["augmentation"] = Augmentation(
            usual["shift"], usual["shift_rate"], mixup=usual["mixup"]
        )

    def chosen(name: str, usual_name: str | None = None) -> Any:
        given = getattr(settings, name)
        return usual[usual_name or name] if given is None else given

    rate, decay = chosen("learning_rate", "lr"), chosen("weight_decay")
    trainer = Trainer(
        module,
        inputs,
        [Run(method, candidates, rate, decay, usual["schedule"], seed)],
        epochs=chosen("epochs"),
        batch_size=chosen("batch_size"),
        augmentation=chosen("augmentation"),
    )
    return trainer, module, method


def fit_network(settings: Any, inputs: np.ndarray, candidates: np.ndarray, seed: int) -> NetworkFit:
    """Trains on most rows, and calibrates on the others. `settings` is the estimator."""
    count = round(len(inputs) * settings.validation_fraction)
    held = np.random.default_rng(seed).permutation(len(inputs)) < count
    held &= _FEWEST_HELD_OUT <= count < len(inputs)
    kept, held_inputs = RowView(inputs, np.flatnonzero(~held)), inputs[held]
    held_inputs.flags.writeable = False
    trainer, module, method = _trainer(settings, kept, candidates[~held], seed)
    while not trainer.finished:
        trainer.train_epoch()
        if held.any():
            judged = trainer.logits(held_inputs)[0], candidates[held]
            trainer.record("covering", metrics.covering_rate(*judged))
            trainer.record("approximated", metrics.approximated_accuracy(*judged))
    model = NetworkModel(module, trainer.variables(), 1.0)
    logits = model.logits(inputs)
    if trainer.diverged.any() or not np.isfinite(logits).all():
        raise InputError(f"Training diverged in epoch {trainer.epoch}. Lower learning_rate.")
    factor, rates = noise.calibrate(logits, candidates & held[:, None])
    logits *= float(factor)
    posterior = np.array(noise.posterior(logits, candidates, rates))
    if method.posterior is not None:
        posterior[~held] = method.posterior(trainer.method_state())
    history = {name: values[0].tolist() for name, values in trainer.history.items()}
    return NetworkFit(model._replace(factor=float(factor)), logits, posterior, history, held)
