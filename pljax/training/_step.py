"""The one training step, for a stack of runs on one device's part of a batch.

Leaves of a run have a first axis over the stack's runs. Leaves of a batch have one over its
trials: of length 1 if all runs share a seed, and so a batch, and otherwise one per run.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from pljax import augment
from pljax.errors import InputError
from pljax.methods import Method, MethodState
from pljax.training._forward import apply_training, total
from pljax.training._run import Stream

MOMENTUM = 0.9


@dataclasses.dataclass(frozen=True)
class Program:
    """What the compiled code depends on. Runs are ordered by method, in groups."""

    model: nn.Module
    groups: tuple[tuple[Method, int], ...]
    augmentation: augment.Augmentation
    axis: str | None

    def per_method(self, stacked: jax.Array) -> list[jax.Array]:
        return jax.lax.split(stacked, [count for _, count in self.groups])  # type: ignore[return-value]


class TrainState(NamedTuple):
    params: Any
    statistics: Any
    optimiser: Any


class Settings(NamedTuple):
    """Constant within an epoch."""

    learning_rate: Any
    weight_decay: Any
    seeds: Any  # one per trial
    epoch: Any
    offset: Any
    scale: Any


class Batch(NamedTuple):
    inputs: jax.Array  # as stored
    rows: jax.Array  # -1 for padding
    candidates: jax.Array
    states: tuple[MethodState, ...]  # one per method
    partners: jax.Array
    step: jax.Array


def optimiser(learning_rate: Any, weight_decay: Any) -> optax.GradientTransformation:
    return optax.chain(optax.add_decayed_weights(weight_decay), optax.sgd(learning_rate, MOMENTUM))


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


def epoch_key(seed: jax.Array, stream: Stream, epoch: jax.Array) -> jax.Array:
    return jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), stream), epoch)


def by_example(
    transform: Callable[..., jax.Array], key: jax.Array, images: jax.Array, rows: jax.Array
) -> jax.Array:
    return jax.vmap(lambda image, row: transform(jax.random.fold_in(key, row), image))(images, rows)


def scaled(settings: Settings, inputs: jax.Array) -> jax.Array:
    return (inputs.astype(jnp.float32) - settings.offset) / settings.scale


def _augmented(
    program: Program, settings: Settings, inputs: jax.Array, rows: jax.Array, seed: jax.Array
) -> jax.Array:
    plan, key = program.augmentation, functools.partial(epoch_key, seed, epoch=settings.epoch)
    if plan.shift:
        shift = functools.partial(augment.shift, pixels=plan.shift, rate=plan.shift_rate)
        inputs = by_example(shift, key(Stream.SHIFT), inputs, rows)
    if plan.flip:
        inputs = by_example(augment.flip, key(Stream.FLIP), inputs, rows)
    inputs = scaled(settings, inputs)
    if plan.cutout:
        cutout = functools.partial(augment.cutout, size=plan.cutout)
        inputs = by_example(cutout, key(Stream.CUTOUT), inputs, rows)
    return inputs


def _of_partners(program: Program, batch: Batch, tree: Any) -> Any:
    def fetch(leaf: jax.Array) -> jax.Array:
        if program.axis is not None:
            leaf = jax.lax.all_gather(leaf, program.axis, axis=1, tiled=True)
        return leaf[:, batch.partners]

    return jax.tree.map(fetch, tree)


def _example_losses(
    method: Method, logits: jax.Array, candidates: jax.Array, state: MethodState
) -> jax.Array:
    losses = method.loss(logits, candidates, state)
    # A sum or a mean would broadcast, and train on with the wrong step size.
    if jnp.shape(losses) != logits.shape[:1]:
        raise InputError(
            f"A method's loss must return one value per example, in the shape {logits.shape[:1]}, "
            f"but gave {jnp.shape(losses)}. Reduce over the classes, and not over the batch."
        )
    return losses


def _after_step(
    method: Method, logits: jax.Array, candidates: jax.Array, state: MethodState
) -> Any:
    assert method.after_step is not None
    examples = method.after_step(logits, candidates, state)
    new, old = (jax.tree.map(jnp.shape, each) for each in (examples, state.examples))
    if new != old:
        raise InputError(
            f"A method's after_step must return the batch's new state.examples, in the shape "
            f"{old}, but gave {new}."
        )
    return examples


def _losses(
    program: Program, logits: jax.Array, candidates: jax.Array, states: tuple[MethodState, ...]
) -> jax.Array:
    parts = zip(program.per_method(logits), program.per_method(candidates), states, strict=True)
    losses = [
        over_runs(functools.partial(_example_losses, method), *part)
        for (method, _), part in zip(program.groups, parts, strict=True)
    ]
    return jnp.where(candidates.any(-1), jnp.concatenate(losses), 0)


def train_step(
    program: Program, settings: Settings, state: TrainState, batch: Batch
) -> tuple[TrainState, tuple[Any, ...], jax.Array]:
    """One step of SGD.

    Returns:
      The new state; for each method the batch's new per-example state, or None; and for each
      run the sum of this device's losses.
    """

    def step_key(stream: Stream, seed: jax.Array) -> jax.Array:
        return jax.random.fold_in(epoch_key(seed, stream, settings.epoch), batch.step)

    def forward(params: Any, inputs: jax.Array) -> tuple[jax.Array, Any]:
        keys = over_runs(functools.partial(step_key, Stream.DROPOUT), settings.seeds)
        apply = functools.partial(apply_training, program.model, program.axis)
        return over_runs(apply, params, state.statistics, inputs, batch.rows, keys)

    augmented = functools.partial(_augmented, program, settings)
    inputs = plain = over_runs(augmented, batch.inputs, batch.rows, settings.seeds)
    alpha = program.augmentation.mixup
    if alpha:
        inputs, share = over_runs(
            lambda seed, *pair: augment.mixup(step_key(Stream.MIXUP, seed), *pair, alpha=alpha),
            settings.seeds,
            plain,
            _of_partners(program, batch, plain),
        )
        partner_candidates = _of_partners(program, batch, batch.candidates)
        partner_states = tuple(
            each._replace(examples=_of_partners(program, batch, each.examples))
            for each in batch.states
        )
    real = batch.rows >= 0
    count = total(real.sum(-1), program.axis)

    def objective(params: Any) -> tuple[jax.Array, Any]:
        logits, statistics = forward(params, inputs)
        losses = _losses(program, logits, batch.candidates, batch.states)
        if alpha:
            theirs = _losses(program, logits, partner_candidates, partner_states)
            losses = share[:, None] * losses + (1 - share[:, None]) * theirs
        sums = jnp.where(real, losses, 0).sum(-1)
        # The runs do not interact, so the gradient of the sum is each run's own.
        return (sums / count).sum(), (logits, statistics, sums)

    gradients, (logits, statistics, sums) = jax.grad(objective, has_aux=True)(state.params)

    def descend(rate: Any, decay: Any, gradient: Any, moments: Any, params: Any) -> Any:
        updates, moments = optimiser(rate, decay).update(gradient, moments, params)
        return optax.apply_updates(params, updates), moments

    # Not `over_runs`: around its reshapes XLA would copy every array, not update it in place.
    params, moments = jax.vmap(descend)(
        settings.learning_rate,
        settings.weight_decay,
        total(gradients, program.axis),
        state.optimiser,
        state.params,
    )

    # The compiler drops a pass that no method reads. Mixed logits belong to no one example.
    before = program.per_method(forward(state.params, plain)[0] if alpha else logits)
    after = program.per_method(forward(params, plain)[0])
    candidates = program.per_method(batch.candidates)
    examples = tuple(
        method.after_step
        and over_runs(
            functools.partial(_after_step, method),
            (after if method.second_pass else before)[index],
            candidates[index],
            batch.states[index],
        )
        for index, (method, _) in enumerate(program.groups)
    )
    return TrainState(params, statistics, moments), examples, sums
