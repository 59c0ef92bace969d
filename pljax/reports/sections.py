"""Stored runs, gathered by sweep and named for a table's columns."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pljax.errors import InputError
from pljax.runs import RECORD_FILE, Record, identity, read_record, sources_of

_NOT_IN_LABELS = ("dataset", "model", "process", "loss", "seed", "options", "eval_every")
_TUNED = ("lr", "weight_decay", "initialisation", "configuration", "any_partner")

RunRecord = dict[str, Any]  # its "config", its "result" or None, and the checksums of its "sources"


def row_of(run: RunRecord) -> tuple[str, str, str]:
    return run["config"]["dataset"], run["config"]["model"], run["config"]["process"]


def is_search(run: RunRecord) -> bool:
    return run["config"]["protocol"] == "plench"


def _checksums(run: RunRecord) -> dict[str, str]:
    """Of the user's method, and of all else that the run has read."""
    sources = dict(run.get("sources", {}))
    code = sources.pop(run["config"]["loss"], "")
    return {"code": code[:6], "data": "".join(each[:6] for each in sources.values())}


def protocol_of(run: RunRecord) -> dict[str, Any]:
    """What must be equal for a comparison to be about the methods."""
    config = run["config"] | {"data": _checksums(run)["data"]}
    return {name: each for name, each in config.items() if name not in _NOT_IN_LABELS + _TUNED}


def _settings(run: RunRecord) -> dict[str, Any]:
    config = run["config"]
    return {"protocol": config["protocol"]} | config["options"] | config | _checksums(run)


def _telling_settings(runs: list[RunRecord]) -> list[str]:
    """The fewest settings, in their usual order, that tell one loss's runs apart within a row."""

    def variants(names: list[str]) -> int:
        return len({(row_of(run), str([_settings(run).get(n) for n in names])) for run in runs})

    telling = [name for name in ("base",) if name in runs[0]["config"]["options"]]
    for name in dict.fromkeys(name for run in runs for name in _settings(run)):
        if name not in _NOT_IN_LABELS and variants([*telling, name]) > variants(telling):
            telling.append(name)
    return telling


@dataclasses.dataclass
class Section:
    title: str
    marking: str
    x_axis: str | None
    runs: list[RunRecord]

    def labels(self) -> list[str]:
        """Each run's column."""
        telling = {
            loss: _telling_settings([run for run in self.runs if run["config"]["loss"] == loss])
            for loss in {run["config"]["loss"] for run in self.runs}
        }

        def label(settings: dict[str, Any]) -> str:
            details = (f"{name}={settings.get(name)}" for name in telling[settings["loss"]])
            return " ".join([settings["loss"], *details])

        return [label(_settings(run)) for run in self.runs]

    @property
    def status(self) -> str:
        ends = [(run["result"] or {}).get("status") for run in self.runs]
        counts = {"diverged": ends.count("diverged"), "not run yet": ends.count(None)}
        rest = "".join(f", {count:,} {words}" for words, count in counts.items() if count)
        return f"{ends.count('finished'):,} of {len(ends):,} runs finished{rest}."


def sections_of(records: Iterable[Record]) -> list[Section]:
    """Sweeps with the same title are one section. A run that occurs twice counts once."""
    sections: dict[str, Section] = {}
    runs: dict[str, dict[str, RunRecord]] = {}
    for record in records:
        title = record["title"]
        sections.setdefault(title, Section(title, record["marking"], record["x_axis"], []))
        known = runs.setdefault(title, {})
        for run in record["runs"]:
            run = run | {"sources": sources_of(run["config"], record["fingerprints"])}
            key = identity(run["config"] | {"eval_every": None, "sources": run["sources"]})
            if key not in known or known[key]["result"] is None:
                known[key] = run
    return [dataclasses.replace(s, runs=list(runs[s.title].values())) for s in sections.values()]


def records_under(folder: Path) -> list[Record]:
    paths = sorted(folder.rglob(RECORD_FILE))
    if not paths:
        raise InputError(f"Found no runs under {folder}. Name the --out of a run or a sweep.")
    return list(map(read_record, paths))
