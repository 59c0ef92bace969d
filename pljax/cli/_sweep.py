"""``pljax sweep``."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pljax import api
from pljax._progress import duration
from pljax.cli import _backend
from pljax.cli._parser import keywords
from pljax.cli._terminal import print_json, print_table

if TYPE_CHECKING:
    from pljax.runs import Sweep, Workload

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


def _dry_run(arguments: argparse.Namespace, sweep: "Sweep", workload: "Workload") -> None:
    from pljax import runs

    left, seconds = runs.preview(sweep, workload, arguments.out)
    configs = [config.to_json() for config in left]
    if arguments.json:
        return print_json({"runs": configs, "estimated_seconds": seconds})
    print_table(_rows(configs))
    done = f" {len(sweep.configs) - len(left)} more are done." * (len(left) < len(sweep.configs))
    count = f"{len(left)} run{'s' * (len(left) != 1)}"
    print(f"{count}, in roughly {duration(seconds)} on one device, plus compiling.{done}")


def _outcome(result: dict[str, Any], selected: bool) -> str:
    if result["status"] == "diverged":
        return f"diverged in epoch {result['diverged_epoch']}: lower --lr"
    accuracy = "unknown" if result["test_accuracy"] is None else f"{result['test_accuracy']:.2%}"
    if "test_covering" in result:
        accuracy += f"  (covering rate {result['test_covering']:.2%})"
    return accuracy + (f"  chosen, at epoch {result['selected_epoch']}" if selected else "")


def command(arguments: argparse.Namespace) -> None:
    first, settings = _backend.start(arguments), keywords(arguments)
    from pljax import runs  # only now, since JAX reads its settings when it is imported

    recipe, trials, out, devices, stream = (
        settings.pop(name, None) for name in ("recipe", "trials", "out", "devices", "stream")
    )
    planned = api.planned(recipe, trials, out, settings)
    if arguments.dry_run:
        return _dry_run(arguments, *planned)
    done = api.trained(*planned, out, devices, stream)[0]
    if arguments.json:
        print_json({"runs": [{name: run[name] for name in ("config", "result")} for run in done]})
    elif first:
        header, *rows = _rows([run["config"] for run in done])
        selected = runs.selected_runs(done)
        outcomes = [_outcome(run["result"], index in selected) for index, run in enumerate(done)]
        print_table(
            [[*header, "test accuracy"], *map(lambda row, end: [*row, end], rows, outcomes)]
        )
        if arguments.out:
            print(
                f"Wrote {arguments.out / 'results.csv'}. For tables: pljax report {arguments.out}"
            )
        else:
            print("Nothing was kept. Pass --out DIR for results.csv, and to be able to resume.")
