"""The papers' figures, by cell."""

import csv
import functools
from pathlib import Path
from typing import Any, NamedTuple

_FOLDER = Path(__file__).with_name("figures")
_PUBLISHED_OPTIONS: dict[str, tuple[Any, ...]] = {
    "start": ("uniform", "normalised"),
    "q": (0.7,),
    "tau": (10.0,),
    "gamma": (0.5,),
    "beta": (1.0, 2.0),
}


class Figure(NamedTuple):
    """In percent."""

    mean: float
    deviation: float
    source: str


@functools.cache
def figures() -> dict[tuple[str, str, str, str, str], Figure]:
    """By split, dataset, model, process and loss."""
    found = {}
    for name, source in (("average-losses", "Lv et al."), ("leveraged-weighted", "Wen et al.")):
        for row in csv.DictReader((_FOLDER / f"{name}.csv").read_text().splitlines()):
            process = row.get("generation", "").replace("q=", "flip-") or f"case-{row['case']}"
            cell = row.get("split", "test"), row["dataset"], row["model"], process, row["loss"]
            found[cell] = Figure(float(row["mean"]), float(row["std"]), source)
    return found


def figure_for(config: dict[str, Any], split: str = "test") -> Figure | None:
    """The published figure of a run's cell. The caller checks that its data is official."""
    if config["widths"] or any(
        value not in _PUBLISHED_OPTIONS.get(name, ()) for name, value in config["options"].items()
    ):
        return None
    cell = split, config["dataset"], config["model"], config["process"], config["loss"]
    return figures().get(cell)


@functools.cache
def plench_figures() -> dict[tuple[str, str, str], Figure]:
    """By a file's lower-case name, the loss and the criterion. Deviations are standard errors."""
    return {
        (row["dataset"], row["loss"], row["criterion"]): Figure(
            float(row["mean"]), float(row["standard_error"]), "Wang et al."
        )
        for row in csv.DictReader((_FOLDER / "plench.csv").read_text().splitlines())
    }


def follows_protocol(config: dict[str, Any]) -> bool:
    extras = any(
        config[name]
        for name in ("shift", "mirror", "cutout", "mixup", "holdout", "operations", "steps")
    )
    extras = extras or config["long_tail"] > 1 or config["optimiser"] != "sgd"
    return (config["epochs"], config["batch_size"]) == (250, 256) and not extras
