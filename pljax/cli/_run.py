"""``pljax run``."""

import argparse
import warnings
from typing import Any

import jax

from pljax._files import check_output_folder
from pljax.cli import _backend
from pljax.cli._parser import grid_of, roles_of
from pljax.cli._terminal import duration, print_json, print_table, progress_bar
from pljax.errors import InputError, InputWarning
from pljax.runs import guarantee, published, store
from pljax.runs.config import check_used, expand
from pljax.runs.recipe import Sweep
from pljax.runs.sweep import execute
from pljax.runs.workload import Workload


def train(arguments: argparse.Namespace, sweep: Sweep, workload: Workload) -> store.Record:
    with progress_bar() as advance:
        return execute(
            sweep,
            workload,
            out=arguments.out,
            devices=_backend.devices(arguments, len(sweep.configs)),
            stream=arguments.stream,
            progress=advance,
        )


def _beside(config: dict[str, Any], result: dict[str, Any], split: str) -> str:
    figure = published.figure_for(config, split) if result["official_data"] else None
    if figure is None:
        return ""
    remark = "" if published.follows_protocol(config) else ", with their protocol and 250 epochs"
    return f"published: {figure.mean:.2f} ± {figure.deviation:.2f} ({figure.source} 2021{remark})"


def _summary(config: dict[str, Any], result: dict[str, Any]) -> list[tuple[str, str, str]]:
    def interval() -> str:
        low, high = result["holdout_unbiased_low"], result["holdout_unbiased_high"]
        return f"95% interval: {low:.2%} to {high:.2%}"

    headline = "test_accuracy_last_10" if "test_accuracy_last_10" in result else "test_accuracy"
    remarks = {
        headline: _beside(config, result, "test"),
        "train_accuracy": _beside(config, result, "train"),
        "noise_rate": f"true: {result['true_noise_rate']:.2%}"
        if "true_noise_rate" in result
        else "",
        "holdout_unbiased": interval() if "holdout_unbiased" in result else "",
    }
    labels = {
        "test_accuracy": "test accuracy",
        "test_accuracy_last_10": "  mean of the last 10 epochs",
        "selected_test_accuracy": f"  at the chosen epoch, {result.get('selected_epoch')}",
        "test_covering": "test covering rate",
        "train_accuracy": "train accuracy",
        "noise_rate": "estimated noise rate",
        "holdout_covering": "held-out covering rate",
        "holdout_approximated": "held-out approximated accuracy",
        "holdout_unbiased": "held-out unbiased accuracy",
    }
    rows = [
        (label, f"{result[name]:.2%}", remarks.get(name, ""))
        for name, label in labels.items()
        if result.get(name) is not None
    ]
    return [*rows, ("training time", duration(result["seconds"]), "")]


def command(arguments: argparse.Namespace) -> None:
    _backend.start(arguments)
    grid = grid_of(arguments)
    config, *others = expand(grid)
    if others:
        raise InputError(
            f"The flags name both {config.process} and {others[0].process}. Keep one, or use "
            "pljax sweep."
        )
    check_used(grid, [config])
    if arguments.out and jax.process_index() == 0:
        check_output_folder(arguments.out, [store.RECORD_FILE])
    workload = Workload(arguments.data_dir, roles_of(arguments))
    if line := guarantee.warning(config, workload.process(config)):
        warnings.warn(line, InputWarning, stacklevel=1)
    run = train(arguments, Sweep([config]), workload)["runs"][0]
    settings, result = run["config"], run["result"]
    if result["status"] == "diverged":
        raise InputError(
            f"Training diverged in epoch {result['diverged_epoch']}: its numbers are no longer "
            f"finite. Lower --lr from {config.lr:g}, or --weight-decay if you have raised it."
            + (" Then use a new --out." if arguments.out else "")
        )
    if arguments.json:
        figure = published.figure_for(settings) if result["official_data"] else None
        print_json(result | {"config": settings, "published": figure and figure.mean / 100})
    elif jax.process_index() == 0:
        print(
            f"{config.dataset}, {config.model}, {config.loss}, {config.process}, seed "
            f"{config.seed}: {config.epochs} epochs, lr {config.lr:g}, "
            f"decay {config.weight_decay:g}"
        )
        print_table(_summary(settings, result), indent="  ")
