"""What one device computes in one compiled call: many steps, or many rows' logits."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pljax import augment
from pljax.methods import MethodState
from pljax.models import Network
from pljax.training._program import Program, Settings, TrainState, over_runs
from pljax.training._run import Stream
from pljax.training._step import Batch, train_step
from pljax.training._views import by_example, epoch_key, scaled


class Steps(NamedTuple):
    """One entry per step. The first three are ``[steps, trials, width]``; see `Batch`."""

    rows: Any
    held: Any  # in this device's candidates and state; past their end for padding
    sources: Any  # in the inputs
    places: Any
    order: Any
    number: Any


def _scan(body: Callable[..., Any], carry: Any, steps: Any) -> Any:
    """`lax.scan`, with no loop around a single step: on the CPU it slows convolutions badly."""
    if len(jax.tree.leaves(steps)[0]) > 1:
        return jax.lax.scan(body, carry, steps)
    carry, output = body(carry, jax.tree.map(lambda leaf: leaf[0], steps))
    return carry, jax.tree.map(lambda leaf: leaf[None], output)


def _take(array: Any, index: jax.Array) -> Any:
    return jax.tree.map(lambda leaf: jnp.take(leaf, index, axis=0, mode="clip"), array)


def _put(tree: Any, values: Any, index: jax.Array) -> Any:
    return jax.tree.map(lambda leaf, new: leaf.at[index].set(new, mode="drop"), tree, values)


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

    def body(carry: Any, step: Steps) -> tuple[Any, Any]:
        of_batch = tuple(
            MethodState(over_runs(_take, each.examples, held), shared)
            for each, held, shared in zip(
                states, program.per_group(step.held), carry[1], strict=True
            )
        )
        sets, rows = over_runs(_take, candidates, step.held), _take(inputs, step.sources)
        batch = Batch(rows, step.rows, sets, of_batch, step.places, step.order, step.number)
        state, renewed, sums = train_step(program, settings, carry[0], batch)
        return (state, [each.shared for each in renewed]), ([e.examples for e in renewed], sums)

    (state, shared), (examples, sums) = _scan(body, (state, [s.shared for s in states]), steps)
    # A row occurs once in an epoch, so its new state can wait until all steps are done.
    examples, held = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), (examples, steps.held))
    states = tuple(
        MethodState(over_runs(_put, states[i].examples, examples[i], index), shared[i])
        if program.groups[i][0].after_step
        else states[i]
        for i, index in enumerate(program.per_group(held))
    )
    return state, states, program.total(sums.sum(0))


class Query(NamedTuple):
    network: Network
    labels_only: bool = False
    shift: int = 0


def evaluate_blocks(
    query: Query, variables: Any, settings: Settings, inputs: jax.Array, blocks: Any
) -> jax.Array:
    """Logits or predicted labels in evaluation mode, as ``[runs, rows, ...]``.

    `blocks` holds the rows and their index in `inputs`, each as ``[blocks, width]``. A label is
    -1 where the logits are not finite.
    """

    def body(_: None, block: Any) -> tuple[None, jax.Array]:
        rows, index = block
        batch = _take(inputs, index)

        def shifted(seed: jax.Array) -> jax.Array:
            key = epoch_key(seed, Stream.PREDICTION, settings.epoch)
            return by_example(
                functools.partial(augment.shift, pixels=query.shift), key, batch, rows
            )

        views = over_runs(shifted, settings.seeds) if query.shift else batch[None]
        logits = over_runs(query.network.apply, *variables, scaled(settings, views))[0].logits
        if query.labels_only:
            return None, jnp.where(jnp.isfinite(logits.sum(-1)), logits.argmax(-1), -1)
        return None, logits

    outputs = _scan(body, None, blocks)[1].swapaxes(0, 1)
    return outputs.reshape(len(outputs), -1, *outputs.shape[3:])
