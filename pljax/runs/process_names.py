"""Processes by name, as results and recipes have them: ``case-1``, ``flip-0.1+noise-0.3``.

A matrix or table is named by its file: ``flip-file:rates.csv``.
"""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pljax import processes
from pljax._checks import check_range
from pljax.data._matrix import read_matrix
from pljax.errors import InputError, unknown_name
from pljax.runs.settings import Grid, number_or_text

GIVEN = "given"  # a user's file brings its own sets
_FILE = "file:"
_KIND_OF_SETTING = {
    "case": "case",
    "flip_rate": "flip",
    "flip_matrix": "flip",
    "neighbour": "neighbour",
    "sampling_table": "sampling",
    "arbitrary_sampling": "arbitrary",
    "instance_dependent": "instance",
}
_SETS: dict[str, Callable[..., processes.Process]] = {
    "case": processes.case,
    "flip": processes.flipping,
    "neighbour": processes.neighbour,
    "sampling": processes.sampling,
    "arbitrary": processes.arbitrary_sampling,
}
_NOISE = {"noise": processes.ambiguous_noise, "complement": processes.noisy_ambiguity}


def _part(kind: str, value: Any) -> str:
    return f"{kind}-{_FILE}{value}" if isinstance(value, str) else f"{kind}-{value:.12g}"


def parts(name: str) -> list[tuple[str, Any]]:
    """Each stage's kind, with its number or its file's name."""
    stages: list[tuple[str, Any]] = []
    for text in re.split(r"\+(?=(?:noise|complement)-)", name):
        kind, _, value = text.partition("-")
        known = _NOISE if stages else [*_SETS, "instance"]
        parsed = value.removeprefix(_FILE) if value.startswith(_FILE) else number_or_text(value)
        numbered = kind in ("case", "neighbour", "instance")
        if kind not in known or (isinstance(parsed, str) and (parsed == value or numbered)):
            examples = "case-1 flip-0.3 neighbour-1 arbitrary-0.2 instance-0.3 flip-0.1+noise-0.3"
            raise unknown_name("process", name, examples.split())
        stages.append((kind, parsed))
    if stages[0][0] == "instance" and stages[1:]:
        raise InputError("Instance-dependent sets take no noise. Drop the noise flags.")
    return stages


def named(stages: list[tuple[str, Any]]) -> str:
    return "+".join(itertools.starmap(_part, stages))


def names_in(grid: Grid) -> list[str]:
    """Every process that a grid's flags name; none if it has no such flags."""
    bases = [name if name == GIVEN else named(parts(name)) for name in grid.get("process", [])]
    for setting, kind in _KIND_OF_SETTING.items():
        bases += [_part(kind, value) for value in grid.get(setting, [])]
    noises = [
        [f"+{_part(kind, value)}" for value in grid[setting]]
        for setting, kind in (("label_noise", "noise"), ("complement", "complement"))
        if setting in grid
    ]
    if noises and not bases:
        bases = ["case-1"]
    return ["".join(stages) for stages in itertools.product(bases, *noises)]


def files_of(name: str) -> list[Path]:
    stages = [] if name == GIVEN else parts(name)
    return [Path(value) for _, value in stages if isinstance(value, str)]


def instance_rate(name: str) -> float | None:
    if name == GIVEN or parts(name)[0][0] != "instance":
        return None
    check_range("The instance-dependent rate", parts(name)[0][1], 0, 1, "[)")
    return float(parts(name)[0][1])


def build(name: str, num_classes: int | None) -> processes.Process | None:
    """The process, or None for sets that depend on more than the label.

    Without `num_classes`, a file's shape gives it, or else it is 10.
    """
    if name == GIVEN or instance_rate(name) is not None:
        return None
    (kind, value), *noise = [
        (kind, read_matrix(Path(value)) if isinstance(value, str) else value)
        for kind, value in parts(name)
    ]
    matrices = [each for _, each in [(kind, value), *noise] if getattr(each, "ndim", 0) == 2]
    num_classes = num_classes or (len(matrices[0]) if matrices else 10)
    process = _SETS[kind](value, num_classes=num_classes)
    for kind, value in noise:
        process = _NOISE[kind](process, value)
    return process
