"""What the compiled code is given. Runs are ordered by objective, in groups.

Leaves of a run have a first axis over the stack's runs. Leaves of a batch have one over its
trials: of length 1 if all runs share a seed, and so a batch, and otherwise one per run.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax

from pljax.augment import Augmentation
from pljax.methods import Objective
from pljax.models import Network
from pljax.training._schedules import Optimiser


@dataclasses.dataclass(frozen=True)
class Program:
    """All that is fixed at compile time. `groups` has each objective with its number of runs."""

    network: Network
    groups: tuple[tuple[Objective, int], ...]
    augmentation: Augmentation
    optimiser: Optimiser
    axis: str | None

    def per_group(self, tree: Any) -> list[Any]:
        """Each group's runs of every leaf. A leaf that all runs share goes to each group."""
        counts = [count for _, count in self.groups]
        leaves, structure = jax.tree.flatten(tree)
        parts = [jax.lax.split(x, counts) if len(x) > 1 else [x] * len(counts) for x in leaves]
        return [
            jax.tree.unflatten(structure, [each[i] for each in parts]) for i in range(len(counts))
        ]

    def total(self, value: Any) -> Any:
        return value if self.axis is None else jax.lax.psum(value, self.axis)


class Trained(NamedTuple):
    params: Any
    optimiser: Any


class TrainState(NamedTuple):
    network: Trained
    statistics: Any
    own: tuple[Trained, ...]  # one per group


class Settings(NamedTuple):
    """Constant within an epoch."""

    learning_rate: Any
    weight_decay: Any
    seeds: Any  # one per trial
    epoch: Any
    epochs: Any
    steps: Any  # in an epoch
    offset: Any
    scale: Any


def over_runs(function: Callable[..., Any], *arguments: Any) -> Any:
    """`vmap`, except that an argument whose first axis has length 1 is shared, not copied."""
    lengths = [max(map(len, jax.tree.leaves(each)), default=1) for each in arguments]
    unstacked = [
        jax.tree.map(lambda leaf: leaf[0], each) if length == 1 else each
        for each, length in zip(arguments, lengths, strict=True)
    ]
    if max(lengths) == 1:
        return jax.tree.map(lambda leaf: leaf[None], function(*unstacked))
    return jax.vmap(function, [None if length == 1 else 0 for length in lengths])(*unstacked)
