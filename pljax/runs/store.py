"""What ``--out`` holds, and which new runs may join it.

``results.csv`` is a view of ``runs.json``. ``rows/`` has per-row posteriors, ``weights/`` trained
networks, and ``checkpoints/`` the stacks that are under way.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pljax._files import atomic_file, csv_text, write_text
from pljax._settings import flag
from pljax.errors import InputError
from pljax.runs.record import RECORD_FILE, Record, as_text, identity, read_record, results_table

_ARRAYS_FORMAT = 1


def _difference(before: list[dict[str, Any]], now: list[dict[str, Any]]) -> str:
    def values(configs: list[dict[str, Any]], name: str) -> list[str]:
        flat = (config | config["options"] for config in configs)
        return sorted({str(config[name]) for config in flat if name in config})

    options = [name for config in before + now for name in config["options"]]
    for name in dict.fromkeys([*now[0], *options]):
        if name not in ("options", "seed") and values(before, name) != values(now, name):
            was, is_ = (" ".join(values(configs, name)[:8]) for configs in (before, now))
            return f"{flag(name)} was {was}, and is now {is_}"
    return f"its {len(before)} runs combine their settings differently from these {len(now)}"


def conflict(record: Record, wanted: list[dict[str, Any]], fingerprints: dict[str, str]) -> str:
    """Why these runs cannot join a record, or "". New runs may add to a loss, not replace it."""
    for name, fingerprint in fingerprints.items():
        if record["fingerprints"].get(name, fingerprint) != fingerprint:
            return f"the content of {name} has changed"
    for loss in dict.fromkeys(config["loss"] for config in wanted):
        before = [run["config"] for run in record["runs"] if run["config"]["loss"] == loss]
        now = [config for config in wanted if config["loss"] == loss]
        old, new = ({identity(each | {"seed": 0}) for each in side} for side in (before, now))
        if old - new and new - old:
            return _difference(before, now)
    return ""


def refusal(folder: Path | None, difference: str) -> InputError:
    return InputError(
        f"--out {folder} holds another configuration: {difference}.\n"
        "It takes only more trials, losses or values. Choose another --out: "
        "`pljax report` gathers the folders under one parent."
    )


class Store:
    """A record, kept in a folder if there is one. The caller holds the folder's lock."""

    def __init__(self, folder: Path | None, empty: Record) -> None:
        self.folder, self.record = folder, empty
        if folder is not None and (folder / RECORD_FILE).exists():
            self.record = read_record(folder / RECORD_FILE)
        self._before = self.record

    def add(
        self,
        wanted: list[dict[str, Any]],
        fingerprints: dict[str, str],
        stacks_of: Callable[[list[int]], list[list[int]]],
    ) -> None:
        """Adds the runs that are new. `stacks_of` groups them, by their places in that list."""
        if difference := conflict(self.record, wanted, fingerprints):
            raise refusal(self.folder, difference)
        known, first = set(self.numbers()), len(self.record["runs"])
        new = [index for index, config in enumerate(wanted) if identity(config) not in known]
        self.record = self.record | {
            "fingerprints": self.record["fingerprints"] | fingerprints,
            "stacks": self.record["stacks"] + [[first + i for i in s] for s in stacks_of(new)],
            "runs": self.record["runs"] + [{"config": wanted[i], "result": None} for i in new],
        }
        self.commit()

    def numbers(self) -> dict[str, int]:
        """Each run's number, by its identity."""
        return {identity(run["config"]): n for n, run in enumerate(self.record["runs"])}

    def finish(self, number: int, result: dict[str, Any], arrays: dict[str, Any]) -> None:
        """Call `commit` after a stack's last. `arrays` are by the name of their folder."""
        self.record["runs"][number]["result"] = result
        for kind, named in arrays.items() if self.folder else ():
            (path := arrays_file(self.folder, kind, number)).parent.mkdir(exist_ok=True)  # type: ignore[arg-type]
            with atomic_file(path) as file:
                np.savez(file, format=_ARRAYS_FORMAT, **named)

    def withdraw(self) -> None:
        """After a refusal with nothing new trained, frees the folder for the corrected command."""
        first = len(self._before["stacks"])
        if self.folder is None or any(
            self.record["runs"][stack[0]]["result"]
            or any(checkpoint_folder(self.folder, n).glob("epoch-*"))
            for n, stack in enumerate(self.record["stacks"][first:], first)
        ):
            return
        self.record = self._before
        self.commit()
        for name in () if self.record["runs"] else ("results.csv", RECORD_FILE):
            (self.folder / name).unlink()

    def pending_stacks(self) -> list[int]:
        runs, stacks = self.record["runs"], enumerate(self.record["stacks"])
        return [number for number, stack in stacks if runs[stack[0]]["result"] is None]

    def commit(self) -> None:
        if self.folder is None:
            return
        write_text(self.folder / RECORD_FILE, as_text(self.record))
        write_text(self.folder / "results.csv", csv_text(*results_table(self.record["runs"])))
        pending = [checkpoint_folder(self.folder, stack) for stack in self.pending_stacks()]
        for folder in set(self.folder.glob("checkpoints/stack-*")) - set(pending):
            shutil.rmtree(folder)
        if not pending:
            shutil.rmtree(self.folder / "checkpoints", ignore_errors=True)


def arrays_file(folder: Path, kind: str, number: int) -> Path:
    return folder / kind / f"run-{number}.npz"


def checkpoint_folder(folder: Path, stack: int) -> Path:
    return folder / "checkpoints" / f"stack-{stack}"
