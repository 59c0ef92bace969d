"""A stack's frozen configuration, with its inputs in place."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pljax.augment import Augmentation
from pljax.errors import InputError
from pljax.methods import MethodState, lift
from pljax.models import Network, network_of
from pljax.training._devices import AXIS, Devices, first
from pljax.training._feed import Feed
from pljax.training._layout import Layout
from pljax.training._program import Program
from pljax.training._run import Run
from pljax.training._schedules import optimiser_of


@dataclasses.dataclass(frozen=True, eq=False)
class Plan:
    """Attributes:
    runs: ordered by group.
    position: for each run as it was given, its place in `runs`.
    scaling: the offset and the scale.
    convolutional: the network has a convolution.
    drop_last: a last batch that is not full is left out.
    """

    program: Program
    runs: tuple[Run, ...]
    position: np.ndarray
    epochs: int
    scaling: tuple[np.ndarray, np.ndarray]
    feed: Feed
    convolutional: bool
    drop_last: bool

    @property
    def devices(self) -> Devices:
        return self.feed.devices

    @property
    def seeds(self) -> list[int]:
        """One for each trial."""
        seeds = [run.seed for run in self.runs]
        return seeds[:1] if len(set(seeds)) == 1 else seeds

    @property
    def groups(self) -> list[slice]:
        ends = np.cumsum([count for _, count in self.program.groups]).tolist()
        return list(map(slice, [0, *ends], ends))

    @property
    def steps(self) -> int:
        """In an epoch."""
        layout = self.feed.layout
        return layout.rows // layout.order.shape[1] if self.drop_last else len(layout.order)

    @property
    def steps_per_call(self) -> int | None:
        """On the CPU, XLA runs convolutions in a loop well only as ours are, and unstacked."""
        loops = getattr(self.program.network.module, "loops_well", False) and len(self.runs) == 1
        return 1 if self.convolutional and self.devices.is_cpu and not loops else None

    @functools.cached_property
    def candidates(self) -> np.ndarray:
        return np.stack([run.candidates for run in self.runs])

    @functools.cached_property
    def placed_candidates(self) -> Any:
        return self.feed.shard(self.candidates)

    def place(self, state: MethodState) -> MethodState:
        return MethodState(self.feed.shard(state.examples), self.devices.replicate(state.shared))

    def gather(self, state: MethodState) -> MethodState:
        return MethodState(self.feed.in_row_order(state.examples), first(state.shared))


@functools.lru_cache(maxsize=64)
def traced(network: Network, shape: tuple[int, ...]) -> Any:
    """The evaluation of two rows, as a jaxpr whose outputs are the logits and the features."""

    def outputs(inputs: jax.Array) -> Any:
        return network.apply(*network.init(jax.random.key(0), inputs), inputs)[0]

    return jax.make_jaxpr(outputs)(jax.ShapeDtypeStruct((2, *shape), jnp.float32))


def _check(network: Network, inputs: Any, runs: Sequence[Run], **counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number of at least 1, but is {count!r}.")
    shapes = {run.candidates.shape for run in runs}
    if len(shapes) != 1 or min(shapes)[0] != len(inputs):
        raise InputError(
            f"Pass one or more runs whose candidates all have the shape [{len(inputs)}, k], "
            f"with one row per input. Theirs are {sorted(shapes)}."
        )
    given, classes = traced(network, tuple(inputs.shape[1:])).out_avals[0].shape, min(shapes)[1]
    if given != (2, classes):
        raise InputError(
            f"The model must give [rows, {classes}] logits, one per class, but for two rows it "
            f"gives {list(given)}."
        )


def _check_views(plan: Augmentation, inputs: Any, views: set[tuple[str, ...]]) -> None:
    if plan.needs_images and len(inputs.shape) != 4:
        raise InputError(
            "Shifts, flips and cutout need images [rows, height, width, channels], but the "
            f"inputs have the shape {tuple(inputs.shape)}. Turn them off."
        )
    if plan.operations and inputs.dtype != np.uint8:
        raise InputError("Strong augmentation needs images of bytes. Convert them to uint8.")
    if not all(each and {*each} <= {"weak", "strong"} for each in views):
        raise InputError('An objective needs one or more views, each "weak" or "strong".')
    if plan.mixup and max(map(len, views)) > 1:
        raise InputError("A method with several views does its own mixing. Set mixup to 0.")
    if (plan.operations or plan.cutout) and len({each[0] for each in views}) > 1:
        raise InputError("The methods of one stack must share their first view. Train them apart.")


def plan_of(
    model: Any,
    inputs: Any,
    runs: Sequence[Run],
    *,
    epochs: int,
    batch_size: int,
    augmentation: Augmentation,
    optimiser: Any,
    scaling: tuple[Any, Any],
    devices: Devices,
    stream: bool | None,
    drop_last: bool,
) -> Plan:
    network, objectives = network_of(model), [lift(run.method) for run in runs]
    _check_views(augmentation, inputs, {each.views for each in objectives} or {("weak",)})
    _check(network, inputs, runs, epochs=epochs, batch_size=batch_size)
    groups = tuple((each, objectives.count(each)) for each in dict.fromkeys(objectives))
    order = sorted(range(len(runs)), key=lambda index: objectives.index(objectives[index]))
    axis = AXIS if len(devices.all) > 1 else None
    return Plan(
        Program(network, groups, augmentation, optimiser_of(optimiser), axis),
        tuple(runs[index] for index in order),
        np.argsort(order),
        epochs,
        (np.asarray(scaling[0], np.float32), np.asarray(scaling[1], np.float32)),
        Feed(inputs, Layout(len(inputs), batch_size, len(devices.all)), devices, stream),
        "conv_general_dilated" in str(traced(network, tuple(inputs.shape[1:]))),
        drop_last,
    )
