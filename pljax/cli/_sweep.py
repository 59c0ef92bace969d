"""``pljax sweep``."""

import argparse
from collections.abc import Sequence
from typing import Any

import jax

from pljax.cli import _backend
from pljax.cli._parser import grid_of, roles_of
from pljax.cli._run import train
from pljax.cli._terminal import duration, print_json, print_table
from pljax.data._load import INPUT_SHAPES
from pljax.runs import plan, store
from pljax.runs.config import RunConfig, check_used, expand
from pljax.runs.recipe import Sweep, from_recipe
from pljax.runs.workload import Workload

_ALWAYS_SHOWN = ("dataset", "model", "loss", "process", "seed")


def _rows(configs: Sequence[dict[str, Any]]) -> list[list[Any]]:
    """A header and a row per run, with the settings that differ among them."""
    flat = [config | config["options"] for config in configs]
    names = [
        name
        for name in dict.fromkeys(name for config in flat for name in config)
        if name in _ALWAYS_SHOWN
        or (name != "options" and len({str(each[name]) for each in flat if name in each}) > 1)
    ]
    return [names, *([config.get(name, "") for name in names] for config in flat)]


def _dry_run(arguments: argparse.Namespace, sweep: Sweep, workload: Workload) -> None:
    def shapes(config: RunConfig) -> tuple[tuple[int, ...], int]:
        if config.dataset in INPUT_SHAPES:
            return INPUT_SHAPES[config.dataset], 10
        dataset = workload.dataset(config)
        return dataset.train.inputs.shape, len(dataset.class_names)

    seconds = plan.estimate_seconds(sweep.configs, shapes)
    if jax.default_backend() != "cpu":
        seconds /= min(len(sweep.configs), len(_backend.devices(arguments, len(sweep.configs))))
    configs = [config.to_json() for config in sweep.configs]
    if arguments.json:
        print_json({"runs": configs, "estimated_seconds": seconds})
    else:
        print_table(_rows(configs))
        runs = f"{len(configs)} run{'s' * (len(configs) != 1)}"
        print(f"{runs}, in roughly {duration(seconds)} on this machine, plus compiling.")


def _outcome(result: dict[str, Any], selected: bool) -> str:
    if result["status"] == "diverged":
        return f"diverged in epoch {result['diverged_epoch']}: lower --lr"
    accuracy = "unknown" if result["test_accuracy"] is None else f"{result['test_accuracy']:.2%}"
    if "test_covering" in result:
        accuracy += f"  (covering rate {result['test_covering']:.2%})"
    return accuracy + (f"  chosen, at epoch {result['selected_epoch']}" if selected else "")


def command(arguments: argparse.Namespace) -> None:
    _backend.start(arguments)
    grid = grid_of(arguments)
    if arguments.recipe:
        sweep = from_recipe(arguments.recipe, grid, arguments.trials)
    else:
        sweep = Sweep(expand(grid, 1 if arguments.trials is None else arguments.trials))
        check_used(grid, sweep.configs)
    workload = Workload(arguments.data_dir, roles_of(arguments))
    if arguments.dry_run:
        return _dry_run(arguments, sweep, workload)
    runs = train(arguments, sweep, workload)["runs"]
    if arguments.json:
        print_json({"runs": runs})
    elif jax.process_index() == 0:
        header, *rows = _rows([run["config"] for run in runs])
        selected = store.selected_runs(runs)
        outcomes = [_outcome(run["result"], index in selected) for index, run in enumerate(runs)]
        print_table(
            [[*header, "test accuracy"], *map(lambda row, end: [*row, end], rows, outcomes)]
        )
        if arguments.out:
            print(
                f"Wrote {arguments.out / 'results.csv'}. For tables: pljax report {arguments.out}"
            )
        else:
            print("Nothing was kept. Pass --out DIR for results.csv, and to be able to resume.")
