"""Epochs, for a stack of runs."""

import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jax.typing import ArrayLike

from pljax.augment import Augmentation
from pljax.errors import InputError
from pljax.methods import Epoch, Method, MethodState
from pljax.models import ConvNet, DenseNet
from pljax.training._devices import AXIS, Devices, first
from pljax.training._feed import Feed
from pljax.training._layout import Layout
from pljax.training._programs import Query, Steps, evaluate_blocks, train_steps
from pljax.training._run import SCHEDULES, Run
from pljax.training._start import check_outputs, first_method_state, first_state, is_convolutional
from pljax.training._step import Program, Settings, over_runs

_DENSE_BLOCK = 1024


@functools.partial(jax.jit, static_argnums=(0, 1))
def _after_epoch(method: Method, total: int, number: Any, *arguments: Any) -> MethodState:
    assert method.after_epoch is not None
    return over_runs(functools.partial(method.after_epoch, Epoch(number, total)), *arguments)


def _check(inputs: Any, runs: Sequence[Run], augmentation: Augmentation, **counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be a whole number of at least 1, but is {count!r}.")
    shapes = {run.candidates.shape for run in runs}
    if len(shapes) != 1 or min(shapes)[0] != len(inputs):
        raise InputError(
            f"Pass one or more runs whose candidates all have the shape [{len(inputs)}, k], "
            f"with one row per input. Theirs are {sorted(shapes)}."
        )
    if augmentation.needs_images and len(inputs.shape) != 4:
        raise InputError(
            "Shifts, flips and cutout need images [rows, height, width, channels], but the "
            f"inputs have the shape {tuple(inputs.shape)}. Turn them off."
        )


class Trainer:
    """Trains runs of one model on one set of inputs, stacked in one compiled program.

    Args:
      model: a linen module that maps a batch to logits. It may take a `train` argument.
      inputs: ``[rows, ...]``; may be memory-mapped.
      runs: what they learn does not depend, beyond rounding, on their neighbours.
      epochs: how many are planned, for schedules and methods.
      batch_size: over all devices.
      augmentation: for every run.
      offset: the model sees ``(inputs - offset) / scale``; both broadcast against one input.
      scale: see `offset`.
      devices: share each batch. None means all, of every process.
      stream: leave the inputs on the host. None does so if they would not fit.

    Attributes:
      epoch: the epochs done.
      history: name to ``[runs, epochs]``, NaN where nothing was recorded. It holds "loss".
      diverged: for each run, the epoch in which it stopped being finite, or 0.

    Examples:
      >>> from pljax import methods, models
      >>> inputs = np.eye(3, dtype="float32")
      >>> run = Run(methods.get("cc"), np.eye(3, dtype=bool), learning_rate=0.5)
      >>> Trainer(models.Linear(3), inputs, [run], epochs=20).fit().predict(inputs).tolist()
      [[0, 1, 2]]
    """

    def __init__(
        self,
        model: nn.Module,
        inputs: Any,
        runs: Sequence[Run],
        *,
        epochs: int,
        batch_size: int = 256,
        augmentation: Augmentation | None = None,
        offset: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        devices: Sequence[Any] | None = None,
        stream: bool | None = None,
    ) -> None:
        augmentation = augmentation or Augmentation()
        _check(inputs, runs, augmentation, epochs=epochs, batch_size=batch_size)
        shape = tuple(inputs.shape[1:])
        check_outputs(model, shape, runs[0].candidates.shape[1])
        self.epochs, self.epoch = epochs, 0
        self.history: dict[str, np.ndarray] = {}
        self.diverged = np.zeros(len(runs), np.int32)

        methods = list(dict.fromkeys(run.method for run in runs))
        order = sorted(range(len(runs)), key=lambda index: methods.index(runs[index].method))
        self._runs, self._position = [runs[index] for index in order], np.argsort(order)
        self._groups = [
            np.flatnonzero([run.method == method for run in self._runs]) for method in methods
        ]
        seeds = [run.seed for run in self._runs]
        self._seeds = seeds[:1] if len(set(seeds)) == 1 else seeds
        self._scaling = np.asarray(offset, np.float32), np.asarray(scale, np.float32)

        self._devices, self._stream, self._batch_size = Devices(devices), stream, batch_size
        groups = tuple(zip(methods, map(len, self._groups), strict=True))
        axis = AXIS if len(self._devices.all) > 1 else None
        self._program = Program(model, groups, augmentation, axis)
        convolutional = is_convolutional(model, shape)
        # On the CPU, XLA runs convolutions in a loop well only as our models write them, unstacked.
        loops = not convolutional or (isinstance(model, DenseNet | ConvNet) and len(runs) == 1)
        self._steps_per_call = None if loops or not self._devices.is_cpu else 1
        self._block = batch_size if convolutional else _DENSE_BLOCK
        self._feed, self._other_feeds = self._feed_of(inputs), list[Feed]()
        self._layout = self._feed.layout

        self._all_candidates = np.stack([run.candidates for run in self._runs])
        self._candidates = self._shard(self._all_candidates)
        self._state = self._devices.replicate(first_state(model, shape, seeds))
        self._states = tuple(
            self._place(first_method_state(method, self._all_candidates[group]))
            for method, group in zip(methods, self._groups, strict=True)
        )

    def fit(self) -> "Trainer":
        """Trains the epochs that are left."""
        while not self.finished:
            self.train_epoch()
        return self

    @property
    def finished(self) -> bool:
        """All epochs are done, or all runs have diverged."""
        return self.epoch >= self.epochs or bool(self.diverged.all())

    def train_epoch(self) -> np.ndarray:
        """Visits every row once, and returns each run's mean loss."""
        if self.epoch >= self.epochs:
            raise InputError(f"All {self.epochs} epochs are done. Plan more with `epochs`.")
        layout, own = self._layout, self._devices.own
        orders = {seed: layout.shuffled(seed, self.epoch)[own] for seed in set(self._seeds)}
        rows = np.stack([orders[seed] for seed in self._seeds], axis=2)
        places = np.where(rows < 0, layout.held.shape[1], layout.place[rows]).astype(np.int32)
        numbers = np.tile(np.arange(rows.shape[1], dtype=np.int32), (len(own), 1))
        partners, settings = layout.partners[own], self._settings()
        train = self._devices.pmap(train_steps, self._program, donate=(0, 1))
        summed = np.zeros(len(self._runs))
        for cut, inputs, index in self._feed.chunks(rows, self._steps_per_call):
            steps = Steps(rows[:, cut], places[:, cut], index, partners[:, cut], numbers[:, cut])
            self._state, self._states, sums = train(
                self._state, self._states, settings, self._candidates, inputs, steps
            )
            summed += first(sums)
        self.epoch += 1
        self._finish_epoch()
        losses = summed[self._position] / layout.rows
        self._mark_diverged(~np.isfinite(losses))
        self.record("loss", losses)
        return losses

    def logits(self, inputs: Any) -> np.ndarray:
        """``[runs, rows, k]``, in evaluation mode."""
        return self._evaluate(self._cached_feed(inputs), Query(self._program))[self._position]

    def predict(self, inputs: Any) -> np.ndarray:
        """``[runs, rows]``: the best classes, or -1 where the logits are not finite."""
        query = Query(self._program, labels_only=True)
        return self._evaluate(self._cached_feed(inputs), query)[self._position]

    def record(self, name: str, values: ArrayLike) -> None:
        """Adds one value per run to `history` for the last epoch, and so to checkpoints."""
        empty = np.full((len(self._runs), self.epochs), np.nan)
        self.history.setdefault(name, empty)[:, self.epoch - 1] = values

    def variables(self, run: int = 0) -> dict[str, Any]:
        """A run's variables, for ``model.apply`` on scaled inputs."""
        state = jax.tree.map(lambda leaf: leaf[self._position[run]], first(self._state))
        return {"params": state.params, **state.statistics}

    def method_state(self, run: int = 0) -> MethodState:
        """A run's state, with its rows in the order of the inputs."""
        position = self._position[run]
        index = next(index for index, group in enumerate(self._groups) if position in group)
        within = position - self._groups[index][0]
        return jax.tree.map(lambda leaf: leaf[within], self._gather(self._states[index]))

    def _snapshot(self) -> dict[str, Any]:
        return {
            "epoch": np.array(self.epoch, np.int32),
            "seeds": np.array(self._seeds, np.int32),  # with the epoch, they give every key
            "diverged": self.diverged.copy(),
            "train": first(self._state),
            "methods": tuple(map(self._gather, self._states)),
        }

    def _restore(self, snapshot: dict[str, Any], history: dict[str, np.ndarray]) -> None:
        self.epoch, self.diverged = int(snapshot["epoch"]), np.array(snapshot["diverged"])
        self.history = history
        self._state = self._devices.replicate(snapshot["train"])
        self._states = tuple(map(self._place, snapshot["methods"]))

    def _mark_diverged(self, failed: np.ndarray) -> None:
        self.diverged[failed & (self.diverged == 0)] = self.epoch

    def _settings(self) -> Settings:
        rates = [
            run.learning_rate * SCHEDULES[run.schedule](self.epoch, self.epochs)
            for run in self._runs
        ]
        settings = Settings(
            np.array(rates, np.float32),
            np.array([run.weight_decay for run in self._runs], np.float32),
            np.array(self._seeds, np.int32),
            np.int32(self.epoch),
            *self._scaling,
        )
        return self._devices.replicate(settings)

    def _finish_epoch(self) -> None:
        @functools.cache
        def all_logits(shifted: bool) -> np.ndarray:
            return self._evaluate(self._feed, Query(self._program, shifted=shifted))

        states = list(self._states)
        for index, (method, _) in enumerate(self._program.groups):
            if method.after_epoch is not None:
                group = self._groups[index]
                shifted = method.shifted_logits and self._program.augmentation.shift > 0
                logits = all_logits(shifted)[group] if method.needs_logits else None
                whole = logits, self._all_candidates[group], self._gather(states[index])
                states[index] = self._place(_after_epoch(method, self.epochs, self.epoch, *whole))
        self._states = tuple(states)

    def _feed_of(self, inputs: Any) -> Feed:
        layout = Layout(len(inputs), self._batch_size, len(self._devices.all))
        return Feed(inputs, layout, self._devices, self._stream)

    def _cached_feed(self, inputs: Any) -> Feed:
        """Read-only inputs cannot change, so the last two stay on the devices."""
        for feed in (self._feed, *self._other_feeds):
            if feed.inputs is inputs:
                return feed
        if not len(inputs) or inputs.shape[1:] != self._feed.inputs.shape[1:]:
            raise InputError(
                f"Pass one or more rows of the shape {self._feed.inputs.shape[1:]}, as in "
                f"training, not an array of {inputs.shape}."
            )
        feed = self._feed_of(inputs)
        if isinstance(inputs, np.ndarray) and not inputs.flags.writeable:
            self._other_feeds = [feed, *self._other_feeds[:1]]
        return feed

    def _evaluate(self, feed: Feed, query: Query) -> np.ndarray:
        rows = feed.layout.in_blocks(self._block)[self._devices.own]
        evaluate, settings = self._devices.pmap(evaluate_blocks, query), self._settings()
        variables = self._state.params, self._state.statistics
        parts = [
            np.asarray(evaluate(variables, settings, inputs, (rows[:, cut], index)))
            for cut, inputs, index in feed.chunks(rows, self._steps_per_call)
        ]
        return self._in_row_order(np.concatenate(parts, axis=2), feed.layout)

    def _in_row_order(self, parts: Any, layout: Layout) -> Any:
        return jax.tree.map(
            lambda leaf: leaf.swapaxes(0, 1)[:, layout.owner, layout.place],
            self._devices.collect(parts),
        )

    def _shard(self, tree: Any) -> Any:
        held = self._layout.held[self._devices.own]
        return self._devices.put(
            jax.tree.map(lambda leaf: np.asarray(leaf).take(held, 1).swapaxes(0, 1), tree)
        )

    def _place(self, state: MethodState) -> MethodState:
        return MethodState(self._shard(state.examples), self._devices.replicate(state.shared))

    def _gather(self, state: MethodState) -> MethodState:
        return MethodState(self._in_row_order(state.examples, self._layout), first(state.shared))
