"""A batch's inputs as the network sees them. Each example's draws depend on its row alone."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

from pljax import augment
from pljax.training._program import Settings
from pljax.training._run import Stream, key_of


def epoch_key(seed: jax.Array, stream: Stream, epoch: jax.Array) -> jax.Array:
    return jax.random.fold_in(key_of(seed, stream), epoch)


def by_example(
    transform: Callable[..., jax.Array], key: jax.Array, images: jax.Array, rows: jax.Array
) -> jax.Array:
    return jax.vmap(lambda image, row: transform(jax.random.fold_in(key, row), image))(images, rows)


def scaled(settings: Settings, inputs: jax.Array) -> jax.Array:
    return (inputs.astype(jnp.float32) - settings.offset) / settings.scale


def view(
    plan: augment.Augmentation,
    settings: Settings,
    number: int,
    kind: str,
    inputs: jax.Array,
    rows: jax.Array,
    seed: jax.Array,
) -> jax.Array:
    """A "weak" view is shifted and flipped. A "strong" one gets the operations and cutout too."""

    def applied(transform: Callable[..., jax.Array], stream: Stream, **options: float) -> jax.Array:
        key = epoch_key(seed, stream, settings.epoch)
        key = jax.random.fold_in(key, 2**31 + number) if number else key  # above every row
        return by_example(functools.partial(transform, **options), key, inputs, rows)

    if plan.shift:
        inputs = applied(augment.shift, Stream.SHIFT, pixels=plan.shift, rate=plan.shift_rate)
    if plan.flip:
        inputs = applied(augment.flip, Stream.FLIP)
    if plan.operations and kind == "strong":
        inputs = applied(augment.rand_augment, Stream.OPERATIONS, operations=plan.operations)
    inputs = scaled(settings, inputs)
    if plan.cutout and kind == "strong":
        inputs = applied(augment.cutout, Stream.CUTOUT, size=plan.cutout)
    return inputs
