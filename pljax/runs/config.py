"""A run's whole configuration, and grids of them."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pljax import methods
from pljax._checks import check_range
from pljax.augment import Augmentation
from pljax.data._load import INPUT_SHAPES, check_name
from pljax.errors import InputError, listing
from pljax.methods._registry import default_options
from pljax.runs import process_names
from pljax.runs.defaults import defaults, model_of, protocol_of
from pljax.runs.settings import METHOD_OPTIONS, NOISE, SETS, Grid, flag

MAX_RUNS = 100_000
_RANGES = {
    "seed": (0, 2**31, "[)"),
    "epochs": (1, 10**6),
    "batch_size": (1, 10**9),
    "lr": (0, math.inf, "()"),
    "weight_decay": (0, math.inf, "[)"),
    "eval_every": (1, math.inf, "[)"),
    "holdout": (0, 1, "[)"),
}


def is_file(dataset: str) -> bool:
    """Whether ``--dataset`` names a user's file, not a benchmark."""
    return not dataset.startswith("tfds:") and bool(Path(dataset).suffix)


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """Everything that a run's numbers depend on. No default is left open."""

    dataset: str
    model: str
    loss: str
    options: tuple[tuple[str, Any], ...]
    process: str
    seed: int
    protocol: str
    epochs: int
    batch_size: int
    lr: float
    weight_decay: float
    schedule: str
    scaling: str
    widths: tuple[int, ...] | None
    precision: str
    shift: int
    shift_rate: float
    mirror: bool
    cutout: int
    mixup: float
    eval_every: int
    holdout: float
    select: str | None

    @property
    def method(self) -> methods.Method:
        return methods.get(self.loss, **dict(self.options))

    @property
    def augmentation(self) -> Augmentation:
        return Augmentation(self.shift, self.shift_rate, self.mirror, self.cutout, self.mixup)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "options": dict(self.options),
            "widths": self.widths and [*self.widths],
        }


def _checked(config: RunConfig) -> RunConfig:
    for name, limits in _RANGES.items():
        check_range(flag(name), getattr(config, name), *limits)  # type: ignore[arg-type]
    check_range("--widths", config.widths or 1, 1, 2**16)
    if config.select and not config.holdout:
        raise InputError("--select needs held-out rows. Raise --holdout above 0.")
    if config.process == process_names.GIVEN and not is_file(config.dataset):
        raise InputError(f"{config.dataset} has no sets of its own. Pass --case or --flip-rate.")
    _ = config.method, config.augmentation
    return config


def resolve(given: dict[str, Any]) -> RunConfig:
    """Fills in the defaults. Method options that the loss does not take are dropped."""
    dataset, loss = given.get("dataset", "digits"), given.get("loss", "mae")
    if not is_file(dataset):
        check_name(dataset)
    offered = {name: given[name] for name in METHOD_OPTIONS if name in given}
    offered |= dict(offered.pop("option", ()))
    options = {name: offered.get(name, value) for name, value in default_options(loss).items()}
    protocol = given.get("protocol", protocol_of(loss))
    model = given.get("model", model_of(dataset, protocol))
    rated = options["base"] if loss == "uniform-target" else loss
    values = defaults(dataset, model, rated, protocol, images=not is_file(dataset))
    if "select" in given:
        values["holdout"] = 0.1
    values |= {name: given[name] for name in values if name in given}
    if model != "mlp":
        values["widths"] = None
    process = given.get("process", process_names.GIVEN if is_file(dataset) else "case-1")
    chosen = tuple(sorted(options.items()))
    return _checked(RunConfig(dataset, model, loss, chosen, process, protocol=protocol, **values))


def _points(grid: Grid, trials: int) -> Iterator[dict[str, Any]]:
    axes = {name: values for name, values in grid.items() if name not in SETS | NOISE}
    if names := process_names.names_in(grid):
        axes["process"] = names
    check_range("--trials", trials, 1, MAX_RUNS)
    axes["seed"] = [seed + trial for seed in axes.get("seed", [0]) for trial in range(trials)]
    if math.prod(map(len, axes.values())) > MAX_RUNS:
        raise InputError(f"The grid has more than {MAX_RUNS:,} runs. Split it into several sweeps.")
    for values in itertools.product(*axes.values()):
        yield dict(zip(axes, values, strict=True))


def check_used(grid: Grid, configs: list[RunConfig]) -> None:
    """A flag that no run takes is a mistake, not something to ignore."""
    offered = [name for name in METHOD_OPTIONS if name in grid and name != "option"]
    offered += [name for pairs in grid.get("option", []) for name, _ in pairs]
    taken = {name for config in configs for name, _ in config.options}
    for name in offered:
        if name not in taken:
            losses = dict.fromkeys(config.loss for config in configs)
            takers = [each for each in methods.names() if name in default_options(each)]
            raise InputError(
                f"{listing(losses)} {'take' if len(losses) > 1 else 'takes'} no {name}. "
                + (f"Drop it, or use --loss {' or '.join(takers)}." if takers else "Drop it.")
            )
    if "widths" in grid and all(config.model != "mlp" for config in configs):
        raise InputError("Only the MLP takes --widths. Drop it, or use --model mlp.")


def expand(grid: Grid, trials: int = 1) -> list[RunConfig]:
    """Every combination, once. Trial t has the seed ``seed + t``."""
    configs = list(dict.fromkeys(map(resolve, _points(grid, trials))))
    # A benchmark's classes are known, so a bad rate is met before any data is read.
    for process in dict.fromkeys(each.process for each in configs if each.dataset in INPUT_SHAPES):
        process_names.build(process, 10)
    return configs
