"""Training one stack of runs, and what is measured along the way."""

import contextlib
import json
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pljax import methods, metrics, noise, theory
from pljax.data import Dataset, RowView, scaling_of
from pljax.runs import plench
from pljax.runs.config import RunConfig
from pljax.runs.process_names import GIVEN
from pljax.runs.workload import Workload, held_out
from pljax.theory import TOLERANCE, is_uniform
from pljax.training import Checkpoints, Predictor, Run, Trainer

_LAST_EPOCHS = 10


def _held_and_scaling(config: RunConfig, dataset: Dataset) -> tuple[np.ndarray, Any]:
    inputs = dataset.train.inputs
    if config.protocol == "plench":  # it standardises over all rows, the test rows too
        whole = np.concatenate([inputs, dataset.test.inputs])
        held = np.arange(len(inputs)) < int(config.holdout * len(inputs))
        return held, (whole.mean(0), whole.std(0) + 1e-6)
    held = held_out(len(inputs), config.holdout)
    return held, scaling_of(RowView(inputs, np.flatnonzero(~held)), config.scaling)


def _evaluated_epochs(config: RunConfig, rows: int) -> list[int]:
    """The last is the run's end."""
    if config.steps is None:
        return [*range(config.eval_every, config.epochs, config.eval_every), config.epochs]
    epochs = config.steps / max(rows // config.batch_size, 1)
    return [math.ceil(epochs * (n + 1) / plench.CHECKPOINTS) for n in range(plench.CHECKPOINTS)]


class Stack:
    """Runs that `plan.stacks` put together, on their devices."""

    def __init__(
        self, configs: Sequence[RunConfig], workload: Workload, devices: Any, stream: bool | None
    ) -> None:
        self._configs, self._shared = configs, configs[0]
        self._dataset = dataset = workload.dataset(self._shared)
        inputs, labels, classes = dataset.train.inputs, dataset.train.labels, dataset.class_names
        held, self._scaling = _held_and_scaling(self._shared, dataset)
        self._kept = np.flatnonzero(~held)
        self._inputs = RowView(inputs, self._kept) if held.any() else inputs
        self._held_inputs = RowView(inputs, np.flatnonzero(held))
        self._labels, self._held_labels = labels[~held], labels[held]

        distinct = {(config.process, config.seed): config for config in configs}
        drawn = {key: workload.candidates(config) for key, config in distinct.items()}
        truth = labels[:, None] == np.arange(len(classes))
        sets = [truth if methods.needs_truth(c.loss) else drawn[c.process, c.seed] for c in configs]
        self._held_sets = [each[held] for each in sets]
        self._processes = [
            None if methods.needs_truth(config.loss) or not held.any() else workload.process(config)
            for config in configs
        ]
        self._runs = [
            Run(c.method, each[~held], c.lr, c.weight_decay, c.schedule, c.seed)
            for c, each in zip(configs, sets, strict=True)
        ]
        self._due = _evaluated_epochs(self._shared, len(self._kept))
        self._module = self._shared.module(len(classes))
        self.trainer = Trainer(
            self._module,
            self._inputs,
            self._runs,
            epochs=self._due[-1],
            batch_size=self._shared.batch_size,
            augmentation=self._shared.augmentation,
            offset=self._scaling[0],
            scale=self._scaling[1],
            devices=devices,
            stream=stream,
            optimiser=self._shared.optimiser,
            drop_last=self._shared.steps is not None,
        )

    def train(self, folder: Path | None, go_on: Callable[[Trainer], bool]) -> None:
        """Trains to the end, or until `go_on`, which sees every epoch, says no."""
        trainer = self.trainer
        with Checkpoints(folder, trainer) if folder else contextlib.nullcontext() as checkpoints:
            while go_on(trainer) and not trainer.finished:
                started = time.perf_counter()
                trainer.train_epoch()
                self._evaluate()
                trainer.record("seconds", (time.perf_counter() - started) / len(self._runs))
                if checkpoints and not trainer.finished:
                    checkpoints.save_if_due()
            if checkpoints and not trainer.finished:
                checkpoints.save()

    def _evaluate(self) -> None:
        trainer, config, test = self.trainer, self._shared, self._dataset.test
        due = trainer.epoch in self._due
        if due or (config.protocol == "slides" and trainer.epochs - trainer.epoch < _LAST_EPOCHS):
            self._record_accuracy("test_accuracy", trainer.predict(test.inputs), test.labels)
        if not due:
            return
        if config.process == GIVEN and test.candidates is not None and test.candidates.any():
            found = [metrics.covering_rate(x, test.candidates) for x in trainer.logits(test.inputs)]
            trainer.record("test_covering", np.array(found))
        predicted = trainer.predict(self._inputs)
        trainer.diverged[(predicted.min(1) < 0) & (trainer.diverged == 0)] = trainer.epoch
        self._record_accuracy("train_accuracy", predicted, self._labels)
        rates = [
            np.nan if weights is None else noise.noise_rate(weights, run.candidates)
            for run, weights in zip(self._runs, self._posteriors(), strict=True)
        ]
        trainer.record("noise_rate", np.array(rates))
        if config.holdout:
            logits = trainer.logits(self._held_inputs)
            self._record_accuracy("holdout_accuracy", logits.argmax(-1), self._held_labels)
            scores = list(map(_scores, logits, self._held_sets, self._processes))
            for name in dict.fromkeys(name for each in scores for name in each):
                trainer.record(f"holdout_{name}", np.array([s.get(name, np.nan) for s in scores]))

    def _record_accuracy(self, name: str, predicted: np.ndarray, labels: np.ndarray) -> None:
        if (known := labels >= 0).any():
            self.trainer.record(name, (predicted == labels)[:, known].mean(1))

    def _posteriors(self) -> list[np.ndarray | None]:
        return [
            run.method.posterior and np.asarray(run.method.posterior(self.trainer.method_state(i)))
            for i, run in enumerate(self._runs)
        ]

    def results(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Each run's result, and under "rows" its arrays per row if its method has a posterior."""
        return [
            (self._result(index), {} if weights is None else {"rows": self._rows(index, weights)})
            for index, weights in enumerate(self._posteriors())
        ]

    def weights(self, index: int) -> dict[str, Any]:
        """A run's network, with all that `RunResult` needs to prepare new inputs."""
        origin = self._dataset.origin or {}
        about = {name: origin.get(name) for name in ("encoding", "notation")}
        about |= {"shape": self._inputs.shape[1:], "id": None}
        return Predictor(self._module, self.trainer.variables(index)).arrays() | {
            "about": np.frombuffer(json.dumps(about).encode(), np.uint8),
            "offset": self._scaling[0] + origin.get("centre", 0),
            "scale": self._scaling[1],
        }

    def _rows(self, index: int, weights: np.ndarray) -> dict[str, Any]:
        candidates = self._runs[index].candidates
        origin = self._dataset.origin
        return {
            **({"file_row": origin["rows"][self._kept]} if origin else {}),
            "row": self._kept,
            "candidates": candidates,
            "posterior": weights,
            "miss_probability": np.asarray(noise.miss_probability(weights, candidates)),
        }

    def _result(self, index: int) -> dict[str, Any]:
        config, candidates = self._configs[index], self._runs[index].candidates
        diverged = int(self.trainer.diverged[index])
        curves = {name: values[index] for name, values in sorted(self.trainer.history.items())}
        result: dict[str, Any] = {
            "status": "diverged" if diverged else "finished",
            "test_accuracy": None,
            "train_accuracy": None,
            "seconds": float(np.nansum(curves.pop("seconds"))),
            "official_data": self._dataset.official,
            "classes": candidates.shape[1],
            "mean_candidates": float(candidates.sum() / candidates.any(1).sum()),
        }
        if (known := np.flatnonzero((self._labels >= 0) & candidates.any(1))).size:
            result["true_noise_rate"] = float(1 - candidates[known, self._labels[known]].mean())
        if diverged:
            result["diverged_epoch"] = diverged
            curves = {name: values[: diverged - 1] for name, values in curves.items()}
        else:
            result |= {name: float(v[-1]) for name, v in curves.items() if np.isfinite(v[-1])}
            result["final_loss"] = result.pop("loss")
            result |= _protocol_figures(config, curves)
        result["history"] = {
            name: {"epochs": (at + 1).tolist(), "values": [float(f"{v:.6g}") for v in values[at]]}
            for name, values in curves.items()
            if (at := np.flatnonzero(np.isfinite(values))).size
        }
        return result


def _scores(logits: np.ndarray, candidates: np.ndarray, process: Any) -> dict[str, Any]:
    scores = {
        "covering": metrics.covering_rate(logits, candidates),
        "approximated": metrics.approximated_accuracy(logits, candidates),
    }
    inclusion = None if process is None else theory.inclusion_matrix(process)
    if inclusion is not None and is_uniform(inclusion) and np.ptp(inclusion[0]) > TOLERANCE:
        estimate = metrics.unbiased_accuracy(logits, candidates, process)
        scores |= zip(("unbiased", "unbiased_low", "unbiased_high"), estimate, strict=True)
    return scores


def _protocol_figures(config: RunConfig, curves: dict[str, np.ndarray]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    test = curves.get("test_accuracy")
    if config.protocol == "slides" and test is not None:
        figures["test_accuracy_last_10"] = float(test[-_LAST_EPOCHS:].mean())
    scores = curves.get(f"holdout_{config.select}")
    if scores is not None and np.isfinite(scores).any():
        best = int(np.nanargmax(scores))
        figures |= {"selected_epoch": best + 1, "selected_score": float(scores[best])}
        if test is not None:
            figures["selected_test_accuracy"] = float(test[best])
    return figures
