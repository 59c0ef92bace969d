"""Recipes: a sweep's grids in a TOML file."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from pljax._own import is_own
from pljax._settings import NOISE, SETS, SETTINGS, Grid, Setting, grid_of
from pljax.errors import InputError, listing, unknown_name
from pljax.runs import plench, process_names
from pljax.runs.config import RunConfig, check_used, expand
from pljax.training import EDITION

_HEAD = {
    "title": Setting(str, ""),
    "trials": Setting(int, ""),
    "marking": Setting(str, "", ("paper", "slides")),
    "x_axis": Setting(str, "", ("beta", "noise")),
    "edition": Setting(int, "", tuple(range(1, EDITION + 1))),
}
_NARROWING = ("dataset", "model", "loss", "beta")


@dataclasses.dataclass(frozen=True)
class Sweep:
    """Runs, with what their report needs to know."""

    configs: list[RunConfig]
    title: str = "Runs"
    marking: str = "paper"
    x_axis: str | None = None
    edition: int = EDITION


def _grid(entries: Any) -> Grid:
    if not isinstance(entries, dict):
        raise InputError("Write each grid as a [[grid]] table.")
    if misplaced := [key for key in entries if key.replace("-", "_") in _HEAD]:
        raise InputError(
            f"{misplaced[0]} is for the whole recipe. Move it above the first [[grid]]."
        )
    return grid_of(entries)


def _read(path: Path) -> tuple[dict[str, Any], list[Grid]]:
    if not path.is_file():
        nearby = sorted(path.parent.glob("*.toml")) or sorted(
            Path().glob("experiments/recipes/*.toml")
        )
        raise unknown_name("recipe", str(path), nearby or ["a .toml file"])
    place = str(path)
    try:
        entries = tomllib.loads(path.read_text("utf-8-sig"))
        head = {}
        for key, value in entries.items():
            if key.replace("-", "_") in SETTINGS:
                raise InputError(f"{key} is a setting of runs. Move it under a [[grid]].")
            if key not in (*_HEAD, "grid"):
                raise unknown_name("key", key, (*_HEAD, "grid"))
            if key != "grid":
                head[key] = _HEAD[key].parse(key, value)
        if not isinstance(entries.get("grid"), list) or not entries["grid"]:
            raise InputError("A recipe needs at least one [[grid]] table.")
        grids = []
        for number, each in enumerate(entries["grid"], start=1):
            place = f"{path}, grid {number}"
            grids.append(_grid(each))
            check_used(grids[-1], expand(grids[-1]))
    except (InputError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{place}: {error}") from None
    return head, grids


def _value(config: RunConfig, name: str) -> Any:
    return dict(config.options).get(name) if name == "beta" else getattr(config, name)


def _for_own_methods(grids: list[Grid], losses: list[str]) -> list[Grid]:
    """Every grid again, for the user's own methods that the recipe does not name."""
    named = {loss for grid in grids for loss in grid.get("loss", [])}
    own = [loss for loss in losses if is_own(loss) and loss not in named]
    return [grid | {"loss": own} for grid in grids] if own else []


def _picked_processes(flags: Grid, configs: list[RunConfig]) -> list[str]:
    """Noise flags alone mean that noise on the recipe's own sets."""
    if flags.keys() & NOISE and not flags.keys() & SETS:
        drawn = (config.process for config in configs if config.process != process_names.GIVEN)
        bases = (process_names.named(process_names.parts(name)[:1]) for name in drawn)
        flags = flags | {"process": list(dict.fromkeys(bases))}
    return process_names.names_in(flags)


def _searched(grid: Grid, trials: int | None, edition: int) -> list[RunConfig]:
    """Under PLENCH's protocol, a grid means its whole search."""
    if grid.get("protocol") == ["plench"]:
        grid = {"configuration": list(range(plench.CONFIGURATIONS))} | grid
        trials = plench.TRIALS if trials is None else trials
    return expand(grid, 1 if trials is None else trials, edition)


def from_flags(flags: Grid, trials: int | None, edition: int = EDITION) -> Sweep:
    configs = _searched(flags, trials, edition)
    check_used(flags, configs)
    return Sweep(configs, edition=edition)


def from_recipe(path: Path, flags: Grid, trials: int | None, edition: int = EDITION) -> Sweep:
    """Flags for the dataset, model, loss, process and β pick runs. Others replace the recipe's."""
    head, grids = _read(process_names.located(path))
    grids += _for_own_methods(grids, flags.get("loss", []))
    picking = {name: flags[name] for name in _NARROWING if name in flags}
    if not any("beta" in grid for grid in grids):
        picking.pop("beta", None)
    replacing = {name: each for name, each in flags.items() if name not in picking | SETS | NOISE}
    own_trials, edition = head.pop("trials", None), head.pop("edition", edition)
    trials = own_trials if trials is None else trials
    configs = list(
        dict.fromkeys(c for grid in grids for c in _searched(grid | replacing, trials, edition))
    )
    check_used(replacing, configs)
    if names := _picked_processes(flags, configs):
        picking["process"] = names
    for name, wanted in picking.items():
        present = dict.fromkeys(_value(config, name) for config in configs)
        if absent := [value for value in wanted if value not in present]:
            raise InputError(
                f"With these flags, {path} has no {name} {absent[0]}. It has {listing(present)}."
            )
        configs = [config for config in configs if _value(config, name) in wanted]
    return Sweep(configs, edition=edition, **({"title": path.stem} | head))
