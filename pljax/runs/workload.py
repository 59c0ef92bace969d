"""What runs train on: their datasets, their candidate sets and their models."""

import functools
import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from pljax import data, methods, metrics, models, processes
from pljax._files import digest
from pljax.data._dataset import scaling_of
from pljax.errors import InputError
from pljax.methods._registry import source_file
from pljax.runs import process_names
from pljax.runs.config import RunConfig, is_file
from pljax.training import Run, Trainer
from pljax.training._run import Stream, key_of

_TEACHER_EPOCHS = 5


def model_of(config: RunConfig, classes: int) -> nn.Module:
    widths = {"widths": config.widths} if config.widths else {}
    return models.build(config.model, classes, dtype=config.precision, **widths)


def held_out(rows: int, share: float) -> np.ndarray:
    """A mask that is the same for every seed, so that all settings are judged on the same rows."""
    count = round(rows * share)
    if share and not 0 < count < rows:
        raise InputError(f"--holdout {share} leaves one side of {rows} rows empty. Try 0.2.")
    return np.random.default_rng(Stream.SPLIT).permutation(rows) < count


class Workload:
    """Reads each dataset once, for all the stacks of a sweep."""

    def __init__(
        self, data_dirs: Sequence[str] | None, roles: dict[str, Any] | None = None
    ) -> None:
        self._lock = threading.RLock()
        self._roles = roles or {}
        self._benchmark = functools.cache(lambda name: data.load(name, data_dirs))
        self._table = functools.cache(self._read_table)
        self._split = functools.lru_cache(4)(self._split_table)
        self._teacher_logits = functools.lru_cache(4)(self._train_teacher)

    def dataset(self, config: RunConfig) -> data.Dataset:
        with self._lock:
            if is_file(config.dataset):
                return self._split(config.dataset, config.seed)
            return self._benchmark(config.dataset)

    def fingerprints(self, configs: Sequence[RunConfig]) -> dict[str, str]:
        """Checksums of all that the runs read. It also meets every fault before training starts."""
        found = {}
        for config in {
            (each.dataset, each.process, each.select): each for each in configs
        }.values():
            dataset = self.dataset(config)
            found[config.dataset] = dataset.fingerprint
            process = self.process(config)
            found |= {str(path): digest(path) for path in process_names.files_of(config.process)}
            if config.select == "unbiased":
                if process is None:
                    raise InputError("--select unbiased needs a known process. Select by covering.")
                mask = np.eye(process.num_classes)
                metrics.unbiased_accuracy(mask, mask, process)
        for config in {(each.dataset, each.process, each.loss): each for each in configs}.values():
            if source := source_file(config.loss):
                found[config.loss] = digest(source)
            simulated = config.process != process_names.GIVEN
            if not simulated:
                self._table(config.dataset).require_candidates()
            if (simulated or config.loss == "supervised") and self._lacks_truth(config):
                raise InputError(
                    f"Simulated sets and --loss supervised need every true label, which "
                    f"{config.dataset} lacks. Drop those flags, or name its labels with --truth."
                )
        return found

    def process(self, config: RunConfig) -> processes.Process | None:
        return process_names.build(config.process, len(self.dataset(config).class_names))

    def candidates(self, config: RunConfig) -> np.ndarray:
        """The sets of all training rows. They depend on the seed, and not on the loss."""
        dataset, key = self.dataset(config), key_of(config.seed, Stream.CANDIDATES)
        if (process := self.process(config)) is not None:
            return np.asarray(processes.draw(key, process, dataset.train.labels))
        if (rate := process_names.instance_rate(config.process)) is not None:
            with self._lock:
                logits = self._teacher_logits(dataset, config.seed)
            labels = dataset.train.labels
            return np.asarray(processes.draw_instance_dependent(key, logits, labels, rate=rate))
        assert dataset.train.candidates is not None
        return dataset.train.candidates

    def _lacks_truth(self, config: RunConfig) -> bool:
        return bool((self.dataset(config).train.labels < 0).any())

    def _read_table(self, path: str) -> Any:
        from pljax.data._read import read

        return read(Path(path), **self._roles)

    def _split_table(self, path: str, seed: int) -> data.Dataset:
        from pljax.data._table import as_dataset

        shuffler = np.random.default_rng([seed, Stream.SPLIT])
        table = self._table(path)
        # The same file with other --candidates or --features is other data.
        reading = hashlib.sha256(f"{digest(Path(path))} {table.sources}".encode())
        return as_dataset(table, reading.hexdigest(), shuffler)

    @staticmethod
    def _train_teacher(dataset: data.Dataset, seed: int) -> np.ndarray:
        """An MLP's logits after a few supervised epochs, while it still confuses classes."""
        inputs, classes = dataset.train.inputs, len(dataset.class_names)
        truth = dataset.train.labels[:, None] == np.arange(classes)
        offset, scale = scaling_of(inputs, "standard")
        trainer = Trainer(
            models.MLP(classes),
            inputs,
            [Run(methods.get("supervised"), truth, schedule="cosine", seed=seed)],
            epochs=_TEACHER_EPOCHS,
            offset=offset,
            scale=scale,
            devices=jax.local_devices()[:1],
        )
        return trainer.fit().logits(inputs)[0]
