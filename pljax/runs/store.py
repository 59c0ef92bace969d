"""What ``--out`` holds.

``runs.json`` (format 1) has every run's configuration and, once it has ended, its result and
history. ``results.csv`` is a view of it. ``rows/`` has per-row posteriors, and ``checkpoints/`` the
stacks that are under way.
"""

import importlib.metadata
import json
import platform
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from pljax import __version__
from pljax._files import atomic_file, csv_text, write_text
from pljax.errors import InputError
from pljax.runs.settings import flag

FORMAT = 1
RECORD_FILE = "runs.json"
_KIND = "pljax runs"
_FIRST_COLUMNS = ("dataset", "model", "loss", "process", "seed", "test_accuracy", "train_accuracy")

Record = dict[str, Any]


def versions() -> dict[str, str]:
    libraries = {
        name: importlib.metadata.version(name) for name in ("jax", "flax", "optax", "numpy")
    }
    return {"pljax": __version__, "python": platform.python_version(), **libraries}


def new_record(head: dict[str, Any], configs: list[dict[str, Any]]) -> Record:
    runs = [{"config": config, "result": None} for config in configs]
    return {"kind": _KIND, "format": FORMAT, **head, "runs": runs}


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_text("utf-8"))
        newer = record["kind"] == _KIND and record["format"] > FORMAT
        whole = record["kind"] == _KIND and (newer or all(run["config"] for run in record["runs"]))
    except (ValueError, KeyError, TypeError):
        whole = False
    if not whole:
        raise InputError(f"{path} is not a record of pljax runs. Name another folder.")
    if newer:
        raise InputError(f"{path} comes from a newer pljax. Upgrade pljax to read it.")
    return record


def _difference(stored: Record, wanted: Record) -> str | None:
    def values(record: Record, name: str) -> list[str]:
        flat = (run["config"] | run["config"]["options"] for run in record["runs"])
        return sorted({str(config[name]) for config in flat if name in config})

    before, now = ([run["config"] for run in record["runs"]] for record in (stored, wanted))
    options = [name for config in before + now for name in config["options"]]
    for name in dict.fromkeys([*now[0], *options]):
        if name != "options" and values(stored, name) != values(wanted, name):
            was, is_ = (" ".join(values(record, name)[:8]) for record in (stored, wanted))
            return f"{flag(name)} was {was}, and is now {is_}"
    if sorted(map(canonical, before)) != sorted(map(canonical, now)):
        return f"its {len(before)} runs combine their settings differently from these {len(now)}"
    for name, fingerprint in wanted["fingerprints"].items():
        if stored["fingerprints"].get(name) != fingerprint:
            return f"the content of {name} has changed"
    return None


def canonical(config: dict[str, Any]) -> str:
    return json.dumps(config, sort_keys=True)


def selected_runs(runs: list[dict[str, Any]]) -> set[int]:
    """For each dataset, process and seed, the run with the best held-out score."""
    best: dict[tuple[Any, ...], tuple[float, int]] = {}
    for index, run in enumerate(runs):
        config, score = run["config"], (run["result"] or {}).get("selected_score")
        if score is not None and config["loss"] != "supervised":
            problem = tuple(config[name] for name in ("dataset", "process", "seed", "select"))
            best[problem] = max(best.get(problem, (score, index)), (score, index))
    return {index for _, index in best.values()}


def results_table(runs: list[dict[str, Any]]) -> str:
    selected, rows = selected_runs(runs), []
    for index, run in enumerate(runs):
        if run["result"] is not None:
            row = run["config"] | run["config"]["options"] | run["result"] | {"run": index}
            row["widths"] = row["widths"] and " ".join(map(str, row["widths"]))
            rows.append(row | ({"selected": index in selected} if selected else {}))
    names = dict.fromkeys([*_FIRST_COLUMNS, *(name for row in rows for name in row)])
    header = [name for name in names if name not in ("options", "history", "versions")]
    return csv_text(header, ([row.get(name) for name in header] for row in rows))


class Store:
    """A record, kept in a folder if there is one. The caller holds the folder's lock."""

    def __init__(self, folder: Path | None, wanted: Record) -> None:
        self.folder, self.record = folder, wanted
        if folder is not None and (folder / RECORD_FILE).exists():
            self.record = read_record(folder / RECORD_FILE)
            if difference := _difference(self.record, wanted):
                raise InputError(
                    f"--out {folder} holds another configuration: {difference}.\n"
                    "Only the same settings and files resume it. Choose another --out: "
                    "`pljax report` gathers the folders under one parent."
                )
        self._write()

    def finish(self, stack: int, results: list[tuple[dict[str, Any], Any]]) -> None:
        for index, (result, rows) in zip(self.record["stacks"][stack], results, strict=True):
            self.record["runs"][index]["result"] = result
            if self.folder is not None and rows is not None:
                (self.folder / "rows").mkdir(exist_ok=True)
                with atomic_file(self.folder / "rows" / f"run-{index}.npz") as file:
                    np.savez(file, format=FORMAT, **rows)
        self._write()

    def discard_if_unused(self) -> None:
        """After a refusal with nothing trained, frees the folder for the corrected command."""
        if self.folder is None or any(self.folder.glob("checkpoints/*/epoch-*")):
            return
        if not any(run["result"] for run in self.record["runs"]):
            shutil.rmtree(self.folder / "checkpoints", ignore_errors=True)
            for name in ("results.csv", RECORD_FILE):
                (self.folder / name).unlink(missing_ok=True)

    def _write(self) -> None:
        if self.folder is None:
            return
        head = {name: value for name, value in self.record.items() if name != "runs"}
        # One run a line: small, and readable in a diff.
        runs = ",\n".join(json.dumps(run, separators=(",", ":")) for run in self.record["runs"])
        write_text(self.folder / RECORD_FILE, f'{json.dumps(head)[:-1]}, "runs": [\n{runs}\n]}}\n')
        write_text(self.folder / "results.csv", results_table(self.record["runs"]))
        pending = pending_stacks(self.record)
        for folder in self.folder.glob("checkpoints/stack-*"):
            if folder not in [checkpoint_folder(self.folder, stack) for stack in pending]:
                shutil.rmtree(folder)
        if not pending:
            shutil.rmtree(self.folder / "checkpoints", ignore_errors=True)


def pending_stacks(record: Record) -> list[int]:
    stacks = enumerate(record["stacks"])
    return [number for number, stack in stacks if record["runs"][stack[0]]["result"] is None]


def checkpoint_folder(folder: Path, stack: int) -> Path:
    return folder / "checkpoints" / f"stack-{stack}"
