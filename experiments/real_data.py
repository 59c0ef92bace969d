"""The estimator and two baselines on real candidate sets, over random 80/20 splits.

    python experiments/real_data.py lost.mat MSRCv2.mat BirdSong.mat

Like the estimator's defaults, each baseline's one setting is chosen on development splits, by its
mean accuracy over all the files. The reported splits have other seeds.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from pljax import PartialLabelClassifier, methods, models
from pljax.data._dataset import Dataset, scaling_of
from pljax.data._read import read
from pljax.data._table import as_dataset
from pljax.training import Run, Trainer

DEVELOPMENT_SEEDS = (1000, 1001)
SETTINGS = list(itertools.product((0.01, 0.1), (1e-4, 1e-3, 1e-2)))  # learning rate, weight decay
BASELINES = {
    "proden": ("proden", lambda classes: models.MLP(classes, (128,))),
    "logistic regression": ("cce", models.Linear),
}


def baseline_accuracies(name: str, data: Dataset, settings: list, seed: int) -> np.ndarray:
    loss, model = BASELINES[name]
    runs = [
        Run(methods.get(loss), data.train.candidates, *each, "cosine", seed) for each in settings
    ]
    offset, scale = scaling_of(data.train.inputs, "standard")
    trainer = Trainer(
        model(len(data.class_names)),
        data.train.inputs,
        runs,
        epochs=100,
        batch_size=64,
        offset=offset,
        scale=scale,
    )
    return (trainer.fit().predict(data.test.inputs) == data.test.labels).mean(1)


def calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, in ten bins."""
    confidence = probabilities.max(1)
    gaps = confidence - (probabilities.argmax(1) == labels)
    return np.abs(np.bincount((confidence * 10).astype(int).clip(0, 9), gaps)).sum() / len(labels)


def report(table, chosen: dict, splits: int) -> None:
    figures, probabilities, labels = {}, [], []
    for seed in range(splits):
        data = as_dataset(table, "", np.random.default_rng(seed))
        model = PartialLabelClassifier(random_state=seed).fit(
            data.train.inputs, data.train.candidates
        )
        probabilities.append(model.predict_proba(data.test.inputs))
        labels.append(data.test.labels)
        found = {
            "pljax": (probabilities[-1].argmax(1) == labels[-1]).mean(),
            **{n: baseline_accuracies(n, data, [each], seed)[0] for n, each in chosen.items()},
            "resolved training labels": (model.transduction_ == data.train.labels).mean(),
            "mean confidence": probabilities[-1].max(1).mean(),
            "noise rate": model.noise_rate_,
        }
        for kind, tight in (("90% sets", False), ("tight 90% sets", True)):
            sets = model.predict_sets(data.test.inputs, tight=tight)
            found[f"{kind}: coverage"] = sets[np.arange(len(sets)), labels[-1]].mean()
            found[f"{kind}: size"] = sets.sum(1).mean() / 100
        for name, value in found.items():
            figures.setdefault(name, []).append(100 * value)
    print(table.path.name)
    for name, values in figures.items():
        print(f"  {name:28}{np.mean(values):6.2f} ± {np.std(values, ddof=1):.2f}")
    error = calibration_error(np.concatenate(probabilities), np.concatenate(labels))
    print(f"  {'calibration error':28}{100 * error:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    tables, chosen = [read(path) for path in arguments.files], {}
    for name in BASELINES:
        scores = [
            baseline_accuracies(
                name, as_dataset(table, "", np.random.default_rng(seed)), SETTINGS, seed
            )
            for table, seed in itertools.product(tables, DEVELOPMENT_SEEDS)
        ]
        chosen[name] = SETTINGS[np.mean(scores, 0).argmax()]
        print(f"{name}: learning rate and weight decay {chosen[name]}", flush=True)
    for table in tables:
        report(table, chosen, arguments.splits)


if __name__ == "__main__":
    main()
