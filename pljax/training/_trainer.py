"""The engine's functions, as one object."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

from pljax.augment import Augmentation
from pljax.errors import InputError
from pljax.methods import MethodState
from pljax.training._devices import Devices, first
from pljax.training._epochs import evaluate, train_epoch
from pljax.training._feed import Feed
from pljax.training._plan import plan_of
from pljax.training._run import Run
from pljax.training._state import start


class Trainer:
    """Trains runs of one model on one set of inputs, stacked in one compiled program.

    Args:
      model: a linen or NNX module from a batch to logits. It may take a `train` argument.
      inputs: ``[rows, ...]``; may be memory-mapped.
      runs: what they learn does not depend, beyond rounding, on their neighbours.
      epochs: how many are planned, for schedules and methods.
      batch_size: over all devices.
      augmentation: for every run.
      offset: the model sees ``(inputs - offset) / scale``; both broadcast against one input.
      scale: see `offset`.
      devices: share each batch. None means all, of every process.
      stream: leave the inputs on the host. None does so if they would not fit.
      optimiser: "sgd" (with momentum 0.9), "adam", "adamw", a function such as `optax.lion`, or a
        finished transformation, which ignores the runs' rates.
      drop_last: leave out a last batch that is not full.

    Attributes:
      plan: all that is fixed.
      state: all that changes.

    Examples:
      >>> from pljax import methods, models
      >>> inputs = np.eye(3, dtype="float32")
      >>> run = Run(methods.get("cc"), np.eye(3, dtype=bool), learning_rate=0.5)
      >>> Trainer(models.Linear(3), inputs, [run], epochs=20).fit().predict(inputs).tolist()
      [[0, 1, 2]]
    """

    def __init__(
        self,
        model: Any,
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
        optimiser: Any = "sgd",
        drop_last: bool = False,
    ) -> None:
        # The engine works in float32, with the same numbers whatever JAX's default is.
        with jax.enable_x64(False):
            self.plan = plan_of(
                model,
                inputs,
                runs,
                epochs=epochs,
                batch_size=batch_size,
                augmentation=augmentation or Augmentation(),
                optimiser=optimiser,
                scaling=(offset, scale),
                devices=Devices(devices),
                stream=stream,
                drop_last=drop_last,
            )
            self.state = start(self.plan)
        self._other_feeds: list[Feed] = []

    @property
    def epochs(self) -> int:
        """How many are planned."""
        return self.plan.epochs

    @property
    def epoch(self) -> int:
        """The epochs done."""
        return self.state.epoch

    @property
    def history(self) -> dict[str, np.ndarray]:
        """Name to ``[runs, epochs]``, NaN where nothing was recorded. It holds "loss"."""
        return self.state.history

    @property
    def diverged(self) -> np.ndarray:
        """For each run, the epoch in which it stopped being finite, or 0."""
        return self.state.diverged

    @property
    def finished(self) -> bool:
        """All epochs are done, or all runs have diverged."""
        return self.epoch >= self.epochs or bool(self.diverged.all())

    def fit(self) -> "Trainer":
        """Trains the epochs that are left."""
        while not self.finished:
            self.train_epoch()
        return self

    def train_epoch(self) -> np.ndarray:
        """Visits every row once, and returns each run's mean loss."""
        if self.epoch >= self.epochs:
            raise InputError(f"All {self.epochs} epochs are done. Plan more with `epochs`.")
        with jax.enable_x64(False):
            self.state, losses = train_epoch(self.plan, self.state)
        losses = losses[self.plan.position]
        self.diverged[~np.isfinite(losses) & (self.diverged == 0)] = self.epoch
        self.record("loss", losses)
        return losses

    def logits(self, inputs: Any) -> np.ndarray:
        """``[runs, rows, k]``, in evaluation mode."""
        return self._evaluate(inputs, labels_only=False)

    def predict(self, inputs: Any) -> np.ndarray:
        """``[runs, rows]``: the best classes, or -1 where the logits are not finite."""
        return self._evaluate(inputs, labels_only=True)

    def record(self, name: str, values: ArrayLike) -> None:
        """Adds one value per run to `history` for the last epoch, and so to checkpoints."""
        if name not in self.history:
            self.history[name] = np.full((len(self.plan.runs), self.epochs), np.nan)
        self.history[name][:, self.epoch - 1] = values

    def variables(self, run: int = 0) -> dict[str, Any]:
        """A run's variables, for scaled inputs. An NNX module takes its values by `nnx.update`."""
        variables = {"params": self.state.train.network.params, **self.state.train.statistics}
        return jax.tree.map(lambda leaf: leaf[self.plan.position[run]], first(variables))

    def method_state(self, run: int = 0) -> MethodState:
        """A run's state, with its rows in the order of the inputs."""
        group, place = self._group_of(run)
        whole = self.plan.gather(self.state.methods[group])
        return jax.tree.map(lambda leaf: leaf[place], whole)

    def set_method_state(self, state: MethodState, run: int = 0) -> None:
        """Replaces a run's state by one of the same shape, such as what is known about each row."""
        group, place = self._group_of(run)
        whole = jax.tree.map(np.array, self.plan.gather(self.state.methods[group]))
        for leaf, value in zip(jax.tree.leaves(whole), jax.tree.leaves(state), strict=True):
            leaf[place] = value
        methods = list(self.state.methods)
        methods[group] = self.plan.place(whole)
        self.state = self.state._replace(methods=tuple(methods))

    def _group_of(self, run: int) -> tuple[int, int]:
        """The run's group of equal methods, and its place in that group."""
        position = self.plan.position[run]
        index = next(i for i, group in enumerate(self.plan.groups) if position < group.stop)
        return index, position - self.plan.groups[index].start

    def _evaluate(self, inputs: Any, labels_only: bool) -> np.ndarray:
        with jax.enable_x64(False):
            found = evaluate(self.plan, self.state, self._feed_of(inputs), labels_only=labels_only)
        return found[self.plan.position]

    def _feed_of(self, inputs: Any) -> Feed:
        """Read-only inputs cannot change, so the last two stay on the devices."""
        for feed in (self.plan.feed, *self._other_feeds):
            if feed.inputs is inputs:
                return feed
        if not len(inputs) or inputs.shape[1:] != self.plan.feed.inputs.shape[1:]:
            raise InputError(
                f"Pass one or more rows of the shape {self.plan.feed.inputs.shape[1:]}, as in "
                f"training, not an array of {inputs.shape}."
            )
        feed = self.plan.feed.of(inputs)
        if isinstance(inputs, np.ndarray) and not inputs.flags.writeable:
            self._other_feeds = [feed, *self._other_feeds[:1]]
        return feed
