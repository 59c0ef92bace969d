"""pljax's side: a stack for each trial, each on a device of its own, as a sweep has them."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import jax

from benchmarking.cases import Case
from pljax import methods, models
from pljax.runs.plan import product_rate
from pljax.training import Checkpoints, Run, Trainer


class Contender:
    def __init__(self, case: Case) -> None:
        jax.config.update("jax_num_cpu_devices", case.trials)
        jax.config.update("jax_default_matmul_precision", "highest")  # PyTorch's default
        self.case, (self.inputs, self.test, masks) = case, case.arrays()
        self.trainers = [
            Trainer(
                models.build(case.model, case.classes, dtype=case.precision),
                self.inputs,
                [Run(methods.get(n), mask, 0.01, seed=seed) for n in case.losses for mask in masks],
                epochs=250,
                batch_size=case.batch,
                scale=255,
                devices=[jax.devices()[seed % jax.device_count()]],
            )
            for seed in range(case.trials)
        ]
        self.pool = ThreadPoolExecutor(case.trials)

    def train(self) -> None:
        list(self.pool.map(Trainer.train_epoch, self.trainers))

    def evaluate(self) -> None:
        for inputs in (self.inputs, self.test):
            list(self.pool.map(Trainer.predict, self.trainers, [inputs] * len(self.trainers)))

    def checkpoint(self) -> float:
        """The processor time of a save, in all threads. The first also imports Orbax."""
        for _ in range(2):
            with tempfile.TemporaryDirectory() as folder:
                started = time.process_time()
                with Checkpoints(folder, self.trainers[0]) as checkpoints:
                    checkpoints.save()
                spent = time.process_time() - started
        return spent

    def product_rate(self) -> float:
        return product_rate(2048 if jax.default_backend() == "cpu" else 8192, repeats=2)

    def flops(self) -> dict[str, float]:
        """Of the matrix products of dense models. The inputs need no gradient."""
        case = self.case
        if case.model not in ("linear", "mlp"):
            return {}
        layers = self.trainers[0].variables()["params"]
        sizes = [layer["kernel"].size for name, layer in sorted(layers.items()) if "Dense" in name]
        passes = 3 + methods.get(case.losses[0]).second_pass
        rows = case.rows * len(case.losses) * case.processes * case.trials
        return {
            "train": 2 * rows * (passes * sum(sizes) - sizes[0]),
            "evaluate": 2 * rows * 7 / 6 * sum(sizes),
        }

    def device_bytes(self) -> int:
        return (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use", 0)
