"""A run's whole configuration, and grids of them."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pljax import _own, data, methods, models
from pljax._checks import check_range
from pljax._settings import METHOD_OPTIONS, NOISE, SETS, Grid, flag
from pljax.augment import Augmentation
from pljax.errors import InputError, listing, unknown_name
from pljax.runs import plench, process_names
from pljax.training import EDITION, optimiser_of, with_defaults

MAX_RUNS = 100_000
_RANGES = {
    "seed": (0, 2**31, "[)"),
    "epochs": (1, 10**6),
    "batch_size": (1, 10**9),
    "lr": (0, math.inf, "()"),
    "weight_decay": (0, math.inf, "[)"),
    "eval_every": (1, math.inf, "[)"),
    "holdout": (0, 1, "[)"),
    "long_tail": (1, math.inf, "[)"),
    "steps": (1, 10**9),
    "configuration": (0, 10**6),
}


def is_file(dataset: str) -> bool:
    """Whether ``--dataset`` names a user's file, not a benchmark."""
    return not dataset.startswith("tfds:") and bool(Path(dataset).suffix)


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """Everything that a run's numbers depend on.

    The defaults here are the format's, and never change: a new setting's default is what was done
    before it existed. Those that users meet are in ``defaults.toml``.
    """

    dataset: str = "digits"
    model: str = "mlp"
    loss: str = "mae"
    options: tuple[tuple[str, Any], ...] = ()
    process: str = "case-1"
    seed: int = 0
    protocol: str = "paper"
    epochs: int = 250
    batch_size: int = 256
    lr: float = 0.05
    weight_decay: float = 1e-3
    schedule: str = "constant"
    scaling: str = "standard"
    widths: tuple[int, ...] | None = None
    precision: str = "float32"
    shift: int = 0
    shift_rate: float = 1.0
    mirror: bool = False
    cutout: int = 0
    mixup: float = 0.0
    eval_every: int = 10
    holdout: float = 0.0
    select: str | None = None
    initialisation: str = "xavier"
    optimiser: str = "sgd"
    augment: str | None = None
    operations: int = 0
    any_partner: bool = False
    long_tail: float = 1.0
    steps: int | None = None
    configuration: int | None = None

    @property
    def method(self) -> methods.Method | methods.Objective:
        return methods.get(self.loss, **dict(self.options))

    @property
    def augmentation(self) -> Augmentation:
        simple = self.shift, self.shift_rate, self.mirror, self.cutout, self.mixup
        return Augmentation(*simple, self.operations, self.any_partner)

    @property
    def own_code(self) -> list[str]:
        """The names of the user's own parts."""
        names = [name for name in (self.loss, self.model, self.optimiser) if _own.is_own(name)]
        return names + [self.process] * process_names.is_own(self.process)

    def module(self, classes: int) -> Any:
        options = {"dtype": self.precision, "initialisation": self.initialisation}
        return models.build(
            self.model, classes, **options | ({"widths": self.widths} if self.widths else {})
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "RunConfig":
        options, widths = tuple(sorted(stored["options"].items())), stored["widths"]
        values: Any = stored | {"options": options, "widths": widths and tuple(widths)}
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {
            "options": dict(self.options),
            "widths": self.widths and [*self.widths],
        }


def _checked(config: RunConfig) -> RunConfig:
    for name, limits in _RANGES.items():
        if (value := getattr(config, name)) is not None:
            check_range(flag(name), value, *limits)  # type: ignore[arg-type]
    check_range("--widths", config.widths or 1, 1, 2**16)
    if config.select and not config.holdout:
        raise InputError("--select needs held-out rows. Raise --holdout above 0.")
    if config.process == process_names.GIVEN and not is_file(config.dataset):
        raise InputError(f"{config.dataset} has no sets of its own. Pass --case or --flip-rate.")
    if config.protocol == "plench" and not is_file(config.dataset):
        raise InputError("--protocol plench is for tables. Name a file as --dataset.")
    if config.protocol != "plench" and config.configuration is not None:
        raise InputError("--configuration belongs to --protocol plench. Add that, or drop it.")
    if config.model not in models.BY_NAME and not _own.is_own(config.model):
        raise unknown_name("model", config.model, [*models.BY_NAME, "FILE.py:FUNCTION"])
    _ = config.method, config.augmentation, optimiser_of(config.optimiser)
    return config


def _ruled(given: dict[str, Any], base: str, edition: int) -> dict[str, Any]:
    start = vars(RunConfig())
    facts = {"base": base, "images": not is_file(given["dataset"]), "edition": edition}
    values = with_defaults(start | facts, {n: v for n, v in given.items() if n in start})
    return {name: values[name] for name in start}


def upgraded(stored: dict[str, Any], edition: int) -> dict[str, Any]:
    """A stored configuration, with what its edition did for settings and options that it lacks."""
    options = _ruled(stored, stored["loss"], edition)["options"] | stored["options"]
    return RunConfig().to_json() | stored | {"options": dict(sorted(options.items()))}


def resolve(given: dict[str, Any], edition: int = EDITION) -> RunConfig:
    """Fills in the defaults. Method options that the loss does not take are dropped."""
    dataset, loss = given.get("dataset", "digits"), given.get("loss", "mae")
    if not is_file(dataset):
        data.check_name(dataset)
    offered = {name: given[name] for name in METHOD_OPTIONS if name in given}
    offered |= dict(offered.pop("option", ()))
    usual = methods.default_options(loss)
    implied = {"dataset": dataset, "loss": loss, "protocol": methods.entry(loss).protocol}
    implied |= {"process": process_names.GIVEN} if is_file(dataset) else {}
    implied |= {"holdout": 0.1} if "select" in given else {}
    implied |= {"steps": None} if "epochs" in given else {}
    if given.get("configuration"):
        implied |= plench.drawn(loss, given.get("seed", 0), given["configuration"])
        offered = implied.pop("options") | offered
    base = loss if _own.is_own(loss) or "base" not in usual else (usual | offered)["base"]
    values = _ruled(implied | given, base, edition)
    options = usual | values["options"] | offered
    values["options"] = tuple((name, options[name]) for name in sorted(usual))
    if values["model"] != "mlp":
        values["widths"] = None
    return _checked(RunConfig(**values))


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
            takers = [each for each in methods.names() if name in methods.default_options(each)]
            raise InputError(
                f"{listing(losses)} {'take' if len(losses) > 1 else 'takes'} no {name}. "
                + (f"Drop it, or use --loss {' or '.join(takers)}." if takers else "Drop it.")
            )
    if "widths" in grid and all(config.model != "mlp" for config in configs):
        raise InputError("Only the MLP takes --widths. Drop it, or use --model mlp.")


def expand(grid: Grid, trials: int = 1, edition: int = EDITION) -> list[RunConfig]:
    """Every combination, once. Trial t has the seed ``seed + t``."""
    configs = list(dict.fromkeys(resolve(each, edition) for each in _points(grid, trials)))
    # A benchmark's classes are known, so a bad rate is met before any data is read.
    for process, dataset in dict.fromkeys((each.process, each.dataset) for each in configs):
        if dataset in data.BENCHMARKS:
            process_names.build(process, data.BENCHMARKS[dataset].classes)
    return configs
