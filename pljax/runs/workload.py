"""What runs train on: their datasets and their candidate sets."""

import dataclasses
import functools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from pljax import _own, data, methods, metrics, models, processes
from pljax._files import digest
from pljax._settings import flag
from pljax.errors import InputError
from pljax.runs import process_names
from pljax.runs.config import RunConfig, is_file
from pljax.training import Run, Stream, Trainer, key_of

_TEACHER_EPOCHS = 5


def _long_tailed(dataset: data.Dataset, ratio: float) -> data.Dataset:
    """Class c keeps ``⌊(n / k) · ratio^(-c / (k - 1))⌋`` rows, the same for every seed."""
    train, classes = dataset.train, len(dataset.class_names)
    counts = len(train.labels) / classes * ratio ** -np.linspace(0, 1, classes)
    order = np.random.default_rng(Stream.SPLIT).permutation(len(train.labels))
    kept = [order[train.labels[order] == c][: int(count + 1e-9)] for c, count in enumerate(counts)]
    rows = np.sort(np.concatenate(kept))
    parts = (None if each is None else each[rows] for each in vars(train).values())
    origin = dataset.origin and dataset.origin | {"rows": dataset.origin["rows"][rows]}
    return dataclasses.replace(dataset, train=data.Split(*parts), origin=origin)  # type: ignore[arg-type]


def held_out(rows: int, share: float) -> np.ndarray:
    """A mask that is the same for every seed, so that all settings are judged on the same rows."""
    count = round(rows * share)
    if share and not 0 < count < rows:
        raise InputError(f"--holdout {share} leaves one side of {rows} rows empty. Try 0.2.")
    return np.random.default_rng(Stream.SPLIT).permutation(rows) < count


class Workload:
    """Reads each dataset once, for all the stacks of a sweep."""

    def __init__(self, data_dirs: Any, roles: dict[str, Any] | None = None) -> None:
        self._lock = threading.RLock()
        self._roles = roles or {}
        self._benchmark = functools.cache(lambda name: data.load(name, data_dirs))
        self._table = functools.cache(self._read_table)
        self._dataset = functools.lru_cache(8)(self._make_dataset)
        self._teacher_logits = functools.lru_cache(4)(self._train_teacher)

    def dataset(self, config: RunConfig) -> data.Dataset:
        with self._lock:
            seed = config.seed if is_file(config.dataset) else 0
            return self._dataset(
                config.dataset, seed, config.protocol == "plench", config.long_tail
            )

    def shapes(self, config: RunConfig) -> tuple[tuple[int, ...], int]:
        """The training inputs' shape and the number of classes. A benchmark is not read for it."""
        if config.dataset in data.BENCHMARKS:
            return data.BENCHMARKS[config.dataset]
        dataset = self.dataset(config)
        return dataset.train.inputs.shape, len(dataset.class_names)

    def fingerprints(self, configs: Sequence[RunConfig]) -> dict[str, str]:
        """Checksums of all that the runs read. It also meets every fault before training starts."""
        if self._roles and not any(is_file(config.dataset) for config in configs):
            raise InputError(
                f"{flag(next(iter(self._roles)))} describes a file of yours, and "
                f"{configs[0].dataset} is a benchmark. Drop it."
            )
        names = {name for config in configs for name in config.own_code}
        found = {name: _own.fingerprint(name) for name in sorted(names)}
        for config in {
            (each.dataset, each.process, each.select): each for each in configs
        }.values():
            dataset = self.dataset(config)
            found[config.dataset] = dataset.fingerprint
            process = self.process(config)
            found |= {
                str(path): digest(process_names.located(path))
                for path in process_names.files_of(config.process)
            }
            if config.select == "unbiased":
                if process is None:
                    raise InputError("--select unbiased needs a known process. Select by covering.")
                mask = np.eye(process.num_classes)
                metrics.unbiased_accuracy(mask, mask, process)
        for config in {(each.dataset, each.process, each.loss): each for each in configs}.values():
            simulated = config.process != process_names.GIVEN
            if not simulated:
                self._table(config.dataset).require_candidates()
            if (simulated or methods.needs_truth(config.loss)) and self._lacks_truth(config):
                raise InputError(
                    f"Simulated sets and --loss supervised need every true label, which "
                    f"{config.dataset} lacks. Drop those flags, or name its labels with --truth."
                )
        return found

    def process(self, config: RunConfig) -> processes.Process | None:
        dataset = self.dataset(config)
        return process_names.build(config.process, len(dataset.class_names), dataset.superclasses)

    def candidates(self, config: RunConfig) -> np.ndarray:
        """The sets of all training rows. They depend on the seed, and not on the loss."""
        dataset, key = self.dataset(config), key_of(config.seed, Stream.CANDIDATES)
        if (rate := process_names.instance_rate(config.process)) is not None:
            with self._lock:
                logits = self._teacher_logits(dataset, config.seed)
            labels = dataset.train.labels
            return np.asarray(processes.draw_instance_dependent(key, logits, labels, rate=rate))
        if config.process != process_names.GIVEN:
            return np.asarray(process_names.draw(config.process, key, dataset))
        assert dataset.train.candidates is not None
        return dataset.train.candidates

    def _lacks_truth(self, config: RunConfig) -> bool:
        return bool((self.dataset(config).train.labels < 0).any())

    def _read_table(self, path: str) -> Any:
        from pljax.tables import read

        return read(Path(path), mixed=False, **self._roles)

    def _make_dataset(self, name: str, seed: int, plench: bool, long_tail: float) -> data.Dataset:
        if is_file(name):
            from pljax.runs.from_file import as_dataset

            dataset = as_dataset(self._table(name), seed, plench)
        else:
            dataset = self._benchmark(name)
        return _long_tailed(dataset, long_tail) if long_tail > 1 else dataset

    @staticmethod
    def _train_teacher(dataset: data.Dataset, seed: int) -> np.ndarray:
        """An MLP's logits after a few supervised epochs, while it still confuses classes."""
        inputs, classes = dataset.train.inputs, len(dataset.class_names)
        truth = dataset.train.labels[:, None] == np.arange(classes)
        offset, scale = data.scaling_of(inputs, "standard")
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
