"""``runs.json``: every run's configuration and, once it has ended, its result and history.

Format 2 adds "edition", that of the defaults, and the settings that `RunConfig` has gained.
"""

import importlib.metadata
import json
import platform
from pathlib import Path
from typing import Any

from pljax import __version__, methods
from pljax.errors import InputError
from pljax.runs import process_names
from pljax.runs.config import RunConfig, upgraded
from pljax.training import EDITION

FORMAT = 2
RECORD_FILE = "runs.json"
_KIND = "pljax runs"
_HEAD = ("title", "marking", "x_axis", "fingerprints", "stacks")
_RESULT = ("status", "test_accuracy", "history")
_FIRST_COLUMNS = ("dataset", "model", "loss", "process", "seed", "test_accuracy", "train_accuracy")

Record = dict[str, Any]


def versions() -> dict[str, str]:
    libraries = {
        name: importlib.metadata.version(name) for name in ("jax", "flax", "optax", "numpy")
    }
    return {"pljax": __version__, "python": platform.python_version(), **libraries}


def new_record(**head: Any) -> Record:
    empty: Record = {
        "title": "Runs",
        "marking": "paper",
        "x_axis": None,
        "fingerprints": {},
        "stacks": [],
    }
    return {"kind": _KIND, "format": FORMAT, "edition": EDITION, **empty, **head, "runs": []}


def upgrade(record: Record) -> Record:
    """A record of any earlier format, as the present one has it."""
    edition = 1 if record["format"] == 1 else record["edition"]
    runs = [run | {"config": upgraded(run["config"], edition)} for run in record["runs"]]
    return record | {"format": FORMAT, "edition": edition, "runs": runs}


def _check_whole(record: Record) -> None:
    """Raises a KeyError that names what is missing."""
    first_settings = list(vars(RunConfig()))
    _ = [record[name] for name in _HEAD]
    for run in record["runs"]:
        _ = [run["config"][name] for name in first_settings[: first_settings.index("select") + 1]]
        _ = run["result"] is None or [run["result"][name] for name in _RESULT]


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_text("utf-8"))
        ours = record["kind"] == _KIND
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(f"{path} is not a record of pljax runs. Name another folder.")
    try:
        if record["format"] <= FORMAT:
            _check_whole(record)
            return upgrade(record)
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, at {error}. Restore it, or move it away.") from None
    raise InputError(f"{path} comes from a newer pljax. Upgrade pljax to read it.")


def edition_of(folder: Path | None) -> int:
    if folder is None or not (folder / RECORD_FILE).is_file():
        return EDITION
    return read_record(folder / RECORD_FILE)["edition"]


def as_text(record: Record) -> str:
    """One run a line: small, and readable in a diff."""
    head = {name: value for name, value in record.items() if name != "runs"}
    runs = ",\n".join(json.dumps(run, separators=(",", ":")) for run in record["runs"])
    return f'{json.dumps(head)[:-1]}, "runs": [\n{runs}\n]}}\n'


def identity(config: dict[str, Any]) -> str:
    """The settings that differ from the format's own defaults, so a new setting changes none."""
    usual = RunConfig().to_json()
    return json.dumps({n: v for n, v in config.items() if v != usual.get(n)}, sort_keys=True)


def sources_of(config: dict[str, Any], fingerprints: dict[str, str]) -> dict[str, str]:
    """The checksums of the data and the user's code that a run has read."""
    names = [config[name] for name in ("dataset", "loss", "model", "optimiser", "process")]
    names += map(str, process_names.files_of(config["process"]))
    return {name: fingerprints[name] for name in names if name in fingerprints}


def selected_runs(runs: list[dict[str, Any]]) -> set[int]:
    """For each dataset, process and seed, the run with the best held-out score."""
    best: dict[tuple[Any, ...], tuple[float, int]] = {}
    for index, run in enumerate(runs):
        config, score = run["config"], (run["result"] or {}).get("selected_score")
        if score is not None and not methods.needs_truth(config["loss"]):
            problem = tuple(config[name] for name in ("dataset", "process", "seed", "select"))
            best[problem] = max(best.get(problem, (score, index)), (score, index))
    return {index for _, index in best.values()}


def results_table(runs: list[dict[str, Any]]) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows of ``results.csv``."""
    selected, rows = selected_runs(runs), []
    for index, run in enumerate(runs):
        if run["result"] is not None:
            options = {n: v for n, v in run["config"]["options"].items() if n not in run["result"]}
            row = run["config"] | options | run["result"] | {"run": run.get("run", index)}
            row["widths"] = row["widths"] and " ".join(map(str, row["widths"]))
            rows.append(row | ({"selected": index in selected} if selected else {}))
    names = dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)])
    header = [name for name in names if name not in ("options", "history", "versions")]
    return header, [[row.get(name) for name in header] for row in rows]
