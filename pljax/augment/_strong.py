"""RandAugment's fourteen operations, as Pillow computes them.

Under `vmap` every branch of a switch runs for every image. So the operations are three passes,
of which at most one does anything: a table of the 256 levels, a blend, and an affine warp.
"""

from typing import Any

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pljax._fusion import stored

OPERATIONS = (
    *("identity", "autocontrast", "equalise", "posterise", "solarise"),
    *("brightness", "colour", "contrast", "sharpness"),
    *("rotate", "shear x", "shear y", "shift x", "shift y"),
)


def _pick(index: jax.Array, otherwise: ArrayLike, choices: dict[str, Any]) -> jax.Array:
    for name, choice in choices.items():
        otherwise = jnp.where(index == OPERATIONS.index(name), choice, otherwise)
    return jnp.asarray(otherwise)


def _relevel(channel: jax.Array, index: jax.Array, strength: jax.Array) -> jax.Array:
    levels = jnp.arange(256)
    counts = jnp.zeros(256, jnp.int32).at[channel.ravel()].add(1, mode="promise_in_bounds")
    low, high = channel.min(), channel.max()
    stretched = jnp.where(high > low, (levels - low) * 255 // jnp.maximum(high - low, 1), levels)
    step = (channel.size - counts[high]) // 255
    equalised = (step // 2 + jnp.cumsum(counts) - counts) // jnp.maximum(step, 1)
    dropped = 4 - (5 * strength).astype(jnp.int32)  # 4 to 8 bits stay
    table = {
        "autocontrast": stretched,
        "equalise": jnp.where(step > 0, equalised, levels),
        "posterise": levels >> dropped << dropped,
        "solarise": jnp.where(levels < 256 * strength, levels, 255 - levels),
    }
    return (
        stored(_pick(index, levels, table).clip(0, 255)).at[channel].get(mode="promise_in_bounds")
    )


def _blend(image: jax.Array, index: jax.Array, strength: jax.Array) -> jax.Array:
    height, width, channels = image.shape
    weights = jnp.array([0.299, 0.587, 0.114]) if channels == 3 else jnp.ones(channels) / channels
    grey = jnp.round((image * weights).sum(-1, keepdims=True))
    around = sum(image[i : height - 2 + i, j : width - 2 + j] for i in range(3) for j in range(3))
    smooth = image.at[1:-1, 1:-1].set(jnp.round((around + 4 * image[1:-1, 1:-1]) / 13))
    dull = {"brightness": 0, "colour": grey, "contrast": grey.mean().round(), "sharpness": smooth}
    other = _pick(index, image, dull)
    return other + (0.05 + 0.9 * strength) * (image - other)


def _warp(image: jax.Array, index: jax.Array, strength: jax.Array) -> jax.Array:
    """Each pixel takes the nearest source pixel, or black."""
    height, width = image.shape[:2]
    y, x = jnp.arange(height)[:, None] + 0.5, jnp.arange(width) + 0.5
    amount, angle = 0.3 * (2 * strength - 1), jnp.pi / 6 * (2 * strength - 1)
    up, across, cos, sin = y - height / 2, x - width / 2, jnp.cos(angle), jnp.sin(angle)
    turned = cos * across - sin * up + width / 2, sin * across + cos * up + height / 2
    xs = {"rotate": turned[0], "shear x": x + amount * y, "shift x": x + amount * width}
    ys = {"rotate": turned[1], "shear y": y + amount * x, "shift y": y + amount * height}
    row, column = (jnp.floor(_pick(index, *each)).astype(jnp.int32) for each in ((y, ys), (x, xs)))
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    pixels = jnp.pad(image.reshape(height * width, -1), ((0, 1), (0, 0)))
    sources = stored(jnp.where(inside, row * width + column, height * width))
    return stored(pixels).at[sources].get(mode="promise_in_bounds")


def operation(image: jax.Array, index: jax.Array, strength: jax.Array) -> jax.Array:
    """One of `OPERATIONS`, at a strength in [0, 1), from bytes to bytes."""
    levels = jax.vmap(_relevel, (2, None, None), 2)(
        stored(image.astype(jnp.int32)), index, strength
    )
    blended = _blend(levels.astype(jnp.float32), index, strength)
    return _warp(blended.astype(jnp.uint8), index, strength)


def rand_augment(key: jax.Array, image: ArrayLike, *, operations: int = 2) -> jax.Array:
    """Applies operations that are drawn with replacement, each at a uniform strength.

    They are the identity, autocontrast, equalising, posterising to 4 to 8 bits, solarising;
    brightness, colour, contrast and sharpness at 0.05 to 0.95; a turn by up to 30°; and a shear or
    a shift by up to 0.3 along either axis.

    Args:
      key: a random key.
      image: uint8 ``[height, width, channels]``.
      operations: how many.

    References:
      Cubuk et al. 2020, RandAugment; with the ranges of Sohn et al. 2020, FixMatch.
    """
    image = jnp.asarray(image)
    chex.assert_rank(image, 3)
    chex.assert_type(image, jnp.uint8)
    for choice, strength in jax.random.uniform(key, (operations, 2)):
        image = operation(image, (choice * len(OPERATIONS)).astype(jnp.int32), strength)
    return image
