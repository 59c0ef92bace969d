"""All that changes while a stack trains: at its start, and as named arrays."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pljax.errors import InputError
from pljax.methods import MethodState, Objective, Params, Start
from pljax.models import Network
from pljax.training._devices import first
from pljax.training._plan import Plan, traced
from pljax.training._program import Trained, TrainState
from pljax.training._run import Stream, key_of
from pljax.training._schedules import Optimiser

_HISTORY = "history/"


class State(NamedTuple):
    """`train` and `methods` are on the devices. `history` and `diverged` are as in `Trainer`."""

    epoch: int
    train: TrainState
    methods: tuple[MethodState, ...]
    history: dict[str, np.ndarray]
    diverged: np.ndarray


class _Parts(NamedTuple):
    network: Network
    optimiser: Optimiser
    shape: tuple[int, ...]

    def variables(self, key: jax.Array) -> tuple[Any, Any]:
        return self.network.init(key, jnp.zeros((1, *self.shape)))

    def trained(self, params: Any) -> Trained:
        return Trained(params, self.optimiser(1.0, 0.0).init(params))


@functools.partial(jax.jit, static_argnums=0)
def _first_network(parts: _Parts, seed: jax.Array) -> tuple[Trained, Any]:
    params, statistics = parts.variables(key_of(seed, Stream.INIT))
    return parts.trained(params), statistics


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _first_group(parts: _Parts, objective: Objective, batch_size: int, *runs: Any) -> Any:
    def one(seed: jax.Array, candidates: jax.Array, params: Any) -> tuple[Trained, MethodState]:
        keys = jax.random.split(key_of(seed, Stream.OBJECTIVE))
        width = traced(parts.network, parts.shape).out_avals[1].shape[1]
        start = Start(
            keys[0], candidates, Params(params), width, batch_size, lambda k: parts.variables(k)[0]
        )
        own = objective.parameters(start)
        state = objective.init(start._replace(key=keys[1], params=Params(params, own)))
        if not isinstance(state, MethodState) or any(
            jnp.shape(leaf)[:1] != candidates.shape[:1] for leaf in jax.tree.leaves(state.examples)
        ):
            raise InputError("A method's init must return a MethodState with one row per example.")
        return parts.trained(own), state

    return jax.vmap(one)(*runs)


def start(plan: Plan) -> State:
    program, seeds = plan.program, np.array([run.seed for run in plan.runs], np.int32)
    parts = _Parts(program.network, program.optimiser, tuple(plan.feed.inputs.shape[1:]))
    by_seed = {seed: _first_network(parts, seed) for seed in set(seeds)}
    network, statistics = jax.tree.map(lambda *leaves: np.stack(leaves), *map(by_seed.get, seeds))
    runs, batch_size = (seeds, plan.candidates, network.params), plan.feed.layout.order.shape[1]
    groups = [
        _first_group(parts, objective, batch_size, *jax.tree.map(lambda x, g=group: x[g], runs))
        for (objective, _), group in zip(program.groups, plan.groups, strict=True)
    ]
    train = plan.devices.replicate(TrainState(network, statistics, tuple(o for o, _ in groups)))
    methods = tuple(plan.place(state) for _, state in groups)
    return State(0, train, methods, {}, np.zeros(len(seeds), np.int32))


def named(tree: Any) -> dict[str, np.ndarray]:
    """A tree's leaves by their paths."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _tree(plan: Plan, state: State) -> dict[str, Any]:
    """These keys are the checkpoint format's."""
    (params, optimiser), statistics, own = first(state.train)
    return {
        "epoch": np.array(state.epoch, np.int32),
        "seeds": np.array(plan.seeds, np.int32),  # with the epoch, they give every key
        "diverged": state.diverged.copy(),
        "train": {"params": params, "statistics": statistics, "optimiser": optimiser},
        "own": [{"params": each.params, "optimiser": each.optimiser} for each in own],
        "methods": tuple(map(plan.gather, state.methods)),
    }


def as_arrays(plan: Plan, state: State) -> dict[str, np.ndarray]:
    history = {_HISTORY + name: values.copy() for name, values in state.history.items()}
    return named(_tree(plan, state)) | history


def from_arrays(
    plan: Plan, like: State, arrays: dict[str, np.ndarray], first_format: bool
) -> State | None:
    """None if they are another plan's."""
    history = {k.removeprefix(_HISTORY): v for k, v in arrays.items() if k.startswith(_HISTORY)}
    fresh = _tree(plan, like)
    if first_format:  # a method may have gained state since, which starts afresh
        arrays = named({"methods": fresh["methods"]}) | arrays
    shapes = {name: array.shape for name, array in arrays.items() if not name.startswith(_HISTORY)}
    if (
        shapes != jax.tree.map(np.shape, named(fresh))
        or history["loss"].shape[1] != plan.epochs
        or arrays["seeds"].tolist() != plan.seeds
    ):
        return None
    tree = jax.tree.unflatten(jax.tree.structure(fresh), [arrays[name] for name in named(fresh)])
    network = Trained(tree["train"]["params"], tree["train"]["optimiser"])
    own = tuple(Trained(**each) for each in tree["own"])
    train = plan.devices.replicate(TrainState(network, tree["train"]["statistics"], own))
    methods = tuple(map(plan.place, tree["methods"]))
    return State(int(tree["epoch"]), train, methods, history, tree["diverged"])
