"""An epoch and an evaluation: a plan goes in, and a state goes through."""

import functools
from typing import Any

import jax
import numpy as np

from pljax.methods import Epoch, MethodState, Objective
from pljax.training._devices import first
from pljax.training._feed import Feed
from pljax.training._loops import Query, Steps, evaluate_blocks, train_steps
from pljax.training._plan import Plan
from pljax.training._program import Settings, over_runs
from pljax.training._schedules import factors
from pljax.training._state import State

_DENSE_BLOCK = 1024


def _settings(plan: Plan, epoch: int) -> Settings:
    now = min(epoch, plan.epochs - 1)
    rates = [run.learning_rate * factors(run.schedule, plan.epochs)[now] for run in plan.runs]
    settings = Settings(
        np.array(rates, np.float32),
        np.array([run.weight_decay for run in plan.runs], np.float32),
        np.array(plan.seeds, np.int32),
        np.int32(epoch),
        np.int32(plan.epochs),
        np.int32(plan.steps),
        *plan.scaling,
    )
    return jax.tree.map(lambda x: np.broadcast_to(x, (len(plan.devices.own), *x.shape)), settings)


def evaluate(plan: Plan, state: State, feed: Feed, **query: Any) -> np.ndarray:
    """``[runs, rows, ...]`` in the plan's order of runs. `query` are the fields of `Query`."""
    block = plan.feed.layout.order.shape[1] if plan.convolutional else _DENSE_BLOCK
    rows, settings = feed.layout.in_blocks(block)[plan.devices.own], _settings(plan, state.epoch)
    call = plan.devices.pmap(evaluate_blocks, Query(plan.program.network, **query))
    variables = state.train.network.params, state.train.statistics
    parts = [
        np.asarray(call(variables, settings, inputs, (rows[:, cut], index)))
        for cut, inputs, index in feed.chunks(rows, plan.steps_per_call)
    ]
    return feed.in_row_order(np.concatenate(parts, axis=2))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _after_epoch(objective: Objective, total: int, number: Any, *arguments: Any) -> MethodState:
    assert objective.after_epoch is not None
    return over_runs(functools.partial(objective.after_epoch, Epoch(number, total)), *arguments)


def _finish_epoch(plan: Plan, state: State) -> State:
    all_logits = functools.cache(lambda shift: evaluate(plan, state, plan.feed, shift=shift))
    methods = list(state.methods)
    for index, group in enumerate(plan.groups):
        objective = plan.program.groups[index][0]
        if objective.after_epoch is not None:
            shift = plan.program.augmentation.shift * (objective.epoch_logits == "shifted")
            logits = all_logits(shift)[group] if objective.epoch_logits else None
            whole = logits, plan.candidates[group], plan.gather(methods[index])
            methods[index] = plan.place(_after_epoch(objective, plan.epochs, state.epoch, *whole))
    return state._replace(methods=tuple(methods))


def train_epoch(plan: Plan, state: State) -> tuple[State, np.ndarray]:
    """The next state, which takes over this one's memory, and each run's mean loss."""
    layout, own, count = plan.feed.layout, plan.devices.own, plan.steps
    orders = {seed: layout.shuffled(seed, state.epoch)[own, :count] for seed in set(plan.seeds)}
    rows = np.stack([orders[seed] for seed in plan.seeds], axis=2)
    steps = Steps(
        rows=rows,
        held=np.where(rows < 0, layout.held.shape[1], layout.place[rows]).astype(np.int32),
        sources=None,
        places=layout.slots[own, :count] % layout.order.shape[1],
        order=np.tile(layout.order[:count], (len(own), 1, 1)),
        number=np.tile(np.arange(count, dtype=np.int32), (len(own), 1)),
    )
    call = plan.devices.pmap(train_steps, plan.program, donate=(0, 1))
    constant = _settings(plan, state.epoch), plan.placed_candidates
    train, methods, summed = state.train, state.methods, np.zeros(len(plan.runs))
    for cut, inputs, index in plan.feed.chunks(rows, plan.steps_per_call):
        part = jax.tree.map(lambda leaf, cut=cut: leaf[:, cut], steps)._replace(sources=index)
        train, methods, sums = call(train, methods, *constant, inputs, part)
        summed += first(sums)
    state = state._replace(epoch=state.epoch + 1, train=train, methods=methods)
    return _finish_epoch(plan, state), summed / min(layout.rows, layout.order[:count].size)
