"""What one device computes in one compiled call: many steps, or many rows' logits."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pljax import augment
from pljax.methods import MethodState
from pljax.training._forward import apply_evaluation, total
from pljax.training._run import Stream
from pljax.training._step import (
    Batch,
    Program,
    Settings,
    TrainState,
    by_example,
    epoch_key,
    over_runs,
    scaled,
    train_step,
)


class Steps(NamedTuple):
    """One entry per step. The first three are ``[steps, trials, width]``."""

    rows: Any
    places: Any  # in this device's candidates and state; past their end for padding
    sources: Any  # in the inputs
    partners: Any
    number: Any


def _scan(body: Callable[..., Any], carry: Any, steps: Any) -> Any:
    """`lax.scan`, with no loop around a single step: on the CPU it slows convolutions badly."""
    if len(jax.tree.leaves(steps)[0]) > 1:
        return jax.lax.scan(body, carry, steps)
    carry, output = body(carry, jax.tree.map(lambda leaf: leaf[0], steps))
    return carry, jax.tree.map(lambda leaf: leaf[None], output)


def _take(array: jax.Array, index: jax.Array) -> jax.Array:
    return jnp.take(array, index, axis=0, mode="clip")


def train_steps(
    program: Program,
    state: TrainState,
    states: tuple[MethodState, ...],
    settings: Settings,
    candidates: jax.Array,
    inputs: jax.Array,
    steps: Steps,
) -> tuple[TrainState, tuple[MethodState, ...], jax.Array]:
    """The state after these steps, and each run's summed loss."""

    def per_method(places: jax.Array) -> list[jax.Array]:
        return program.per_method(places) if len(places) > 1 else [places] * len(states)

    def of_batch(each: MethodState, places: jax.Array) -> MethodState:
        rows = jax.tree.map(lambda leaf: over_runs(_take, leaf, places), each.examples)
        return each._replace(examples=rows)

    def body(state: TrainState, step: Steps) -> tuple[TrainState, Any]:
        batch = Batch(
            _take(inputs, step.sources),
            step.rows,
            over_runs(_take, candidates, step.places),
            tuple(map(of_batch, states, per_method(step.places))),
            step.partners,
            step.number,
        )
        state, examples, sums = train_step(program, settings, state, batch)
        return state, (examples, sums)

    # A row occurs once in an epoch, so its new state can wait until all steps are done.
    def store(each: MethodState, renewed: Any, places: jax.Array) -> MethodState:
        def write(leaf: jax.Array, values: jax.Array, places: jax.Array) -> jax.Array:
            return leaf.at[places].set(values.astype(leaf.dtype), mode="drop")

        if renewed is None:
            return each
        examples = jax.tree.map(
            lambda leaf, values: over_runs(write, leaf, values.swapaxes(0, 1), places),
            each.examples,
            renewed,
        )
        return each._replace(examples=examples)

    state, (examples, sums) = _scan(body, state, steps)
    states = tuple(map(store, states, examples, per_method(steps.places.swapaxes(0, 1))))
    return state, states, total(sums.sum(0), program.axis)


class Query(NamedTuple):
    program: Program
    labels_only: bool = False
    shifted: bool = False


def evaluate_blocks(
    query: Query, variables: Any, settings: Settings, inputs: jax.Array, blocks: Any
) -> jax.Array:
    """Logits or predicted labels in evaluation mode, as ``[runs, rows, ...]``.

    `blocks` holds the rows and their index in `inputs`, each as ``[blocks, width]``. A label is
    -1 where the logits are not finite.
    """
    program = query.program

    def body(_: None, block: Any) -> tuple[None, jax.Array]:
        rows, index = block
        batch = _take(inputs, index)

        def shifted(seed: jax.Array) -> jax.Array:
            shift = functools.partial(augment.shift, pixels=program.augmentation.shift)
            return by_example(
                shift, epoch_key(seed, Stream.PREDICTION, settings.epoch), batch, rows
            )

        views = over_runs(shifted, settings.seeds) if query.shifted else batch[None]
        apply = functools.partial(apply_evaluation, program.model)
        logits = over_runs(apply, *variables, scaled(settings, views))
        if query.labels_only:
            return None, jnp.where(jnp.isfinite(logits.sum(-1)), logits.argmax(-1), -1)
        return None, logits

    outputs = _scan(body, None, blocks)[1].swapaxes(0, 1)
    return outputs.reshape(len(outputs), -1, *outputs.shape[3:])
