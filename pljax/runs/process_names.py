"""Processes by name, as results and recipes have them: ``case-1``, ``flip-0.1+noise-0.3``.

A matrix or table is named by its file: ``flip-file:rates.csv``.
"""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pljax import _own, processes
from pljax._checks import check_range
from pljax._settings import Grid, number_or_text
from pljax.errors import InputError, unknown_name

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
    "hierarchical": "hierarchical",
}
_SETS: dict[str, Callable[..., processes.Process]] = {
    "case": processes.case,
    "flip": processes.flipping,
    "neighbour": processes.neighbour,
    "sampling": processes.sampling,
    "arbitrary": processes.arbitrary_sampling,
}
_NOISE = {"noise": processes.ambiguous_noise, "complement": processes.noisy_ambiguity}
_UNCOVERED_NOISE = {"drop": processes.draw_dropped, "swap": processes.draw_swapped}
_KIND_OF_NOISE = {
    "label_noise": "noise",
    "complement": "complement",
    "drop_truth": "drop",
    "swap_truth": "swap",
}


def is_own(name: str) -> bool:
    return _own.is_own(name) and f"-{_FILE}" not in name


def _part(kind: str, value: Any) -> str:
    if value is None:
        return kind
    return f"{kind}-{_FILE}{value}" if isinstance(value, str) else f"{kind}-{value:.12g}"


def parts(name: str) -> list[tuple[str, Any]]:
    """Each stage's kind, with its number or its file's name."""
    if name == GIVEN or is_own(name):
        return [(name, None)]
    stages: list[tuple[str, Any]] = []
    for text in re.split(r"\+(?=(?:noise|complement|drop|swap)-)", name):
        kind, _, value = text.partition("-")
        known = [*_KIND_OF_NOISE.values()] if stages else _KIND_OF_SETTING.values()
        parsed = value.removeprefix(_FILE) if value.startswith(_FILE) else number_or_text(value)
        numbered = kind in ("case", "neighbour", "instance", "hierarchical", *_UNCOVERED_NOISE)
        if kind not in known or (isinstance(parsed, str) and (parsed == value or numbered)):
            examples = "case-1 flip-0.3 neighbour-1 arbitrary-0.2 instance-0.3 flip-0.1+noise-0.3"
            raise unknown_name("process", name, examples.split())
        stages.append((kind, parsed))
    if stages[0][0] == "instance" and stages[1:]:
        raise InputError("Instance-dependent sets take no noise. Drop the noise flags.")
    if any(kind in _UNCOVERED_NOISE for kind, _ in stages[:-1]):
        raise InputError("No noise can follow --drop-truth or --swap-truth. Keep one of them.")
    return stages


def named(stages: list[tuple[str, Any]]) -> str:
    return "+".join(itertools.starmap(_part, stages))


def names_in(grid: Grid) -> list[str]:
    """Every process that a grid's flags name; none if it has no such flags."""
    bases = [named(parts(name)) for name in grid.get("process", [])]
    for setting, kind in _KIND_OF_SETTING.items():
        bases += [_part(kind, value) for value in grid.get(setting, [])]
    noises = [
        [f"+{_part(kind, value)}" for value in grid[setting]]
        for setting, kind in _KIND_OF_NOISE.items()
        if setting in grid
    ]
    if noises and any(map(is_own, bases)):
        raise InputError("A process of your own takes no noise flags. Add the noise in its code.")
    if noises and not bases:
        bases = ["case-1"]
    return ["".join(stages) for stages in itertools.product(bases, *noises)]


def located(path: Path) -> Path:
    """Recipes and their files are also found beside ``recipes/``, under their earlier paths."""
    moved = path.parent / "recipes" / path.name
    return moved if not path.exists() and moved.is_file() else path


def files_of(name: str) -> list[Path]:
    return [Path(value) for _, value in parts(name) if isinstance(value, str)]


def instance_rate(name: str) -> float | None:
    if parts(name)[0][0] != "instance":
        return None
    check_range("The instance-dependent rate", parts(name)[0][1], 0, 1, "[)")
    return float(parts(name)[0][1])


def _read(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    from pljax.tables import read_matrix

    return read_matrix(located(Path(value)))


def build(
    name: str, num_classes: int | None, superclasses: tuple[int, ...] | None = None
) -> processes.Process | None:
    """The process, or None for sets that the theory does not cover.

    Without `num_classes`, a file's shape gives it, or else it is 10.
    """
    (kind, value), *noise = stages = [(kind, _read(value)) for kind, value in parts(name)]
    if kind == "hierarchical" and superclasses is not None:
        kind, value = (
            "flip",
            value * (np.equal.outer(*[superclasses] * 2) - np.eye(len(superclasses))),
        )
    if instance_rate(name) is not None or kind not in _SETS or stages[-1][0] in _UNCOVERED_NOISE:
        return None
    matrices = [each for _, each in stages if np.ndim(each) == 2]
    process = _SETS[kind](value, num_classes=num_classes or (len(matrices[0]) if matrices else 10))
    for kind, value in noise:
        process = _NOISE[kind](process, value)
    return process


def draw(name: str, key: Any, dataset: Any) -> Any:
    """The training rows' sets, for any process but the given and the instance-dependent ones."""
    labels, classes = dataset.train.labels, len(dataset.class_names)
    if is_own(name):
        sets = np.asarray(_own.find(name)(key, labels, dataset.train.inputs))
        if sets.shape != (len(labels), classes) or not np.isin(sets, (0, 1)).all():
            raise InputError(
                f"{name} must return a bool mask of {[len(labels), classes]}, from a key, the "
                f"labels and the inputs. It gave {sets.dtype} of {list(sets.shape)}."
            )
        return sets.astype(bool)
    *before, (kind, rate) = parts(name)
    process = build(
        named(before) if kind in _UNCOVERED_NOISE else name, classes, dataset.superclasses
    )
    if process is None:
        raise InputError(f"{dataset.name} has no superclasses. Use --hierarchical with cifar100.")
    if kind in _UNCOVERED_NOISE:
        return _UNCOVERED_NOISE[kind](key, process, labels, rate=rate)
    return processes.draw(key, process, labels)
