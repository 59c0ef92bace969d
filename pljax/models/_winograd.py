"""3×3 convolutions by Winograd's F(4×4, 3×3), which needs a quarter of the multiplications.

A 6×6 tile of the input and the kernel are each mapped to 36 numbers, whose products map to 4×4
outputs. Every step is a matrix product, over a few images at a time so that they stay in the cache.
"""

import jax
import jax.numpy as jnp
import numpy as np

from pljax._fusion import after

_POINTS = (0, 1, -1, 0.5, -2)  # and infinity; these keep the rounding near 1e-5
_TILES_AT_A_TIME = 256


def _powers(count: int) -> np.ndarray:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_INPUT, _KERNEL, _OUTPUT = (
    np.kron(each, each).astype(np.float32)
    for each in (np.linalg.inv(_powers(6)).T, _powers(3), _powers(4))
)


def _mapped(matrix: np.ndarray, stacked: jax.Array) -> jax.Array:
    return jnp.tensordot(matrix, stacked, 1)


def _tiles(images: jax.Array, pad: int, side: int) -> jax.Array:
    """``[side², tiles, channels]``, for tiles that start at every fourth pixel."""
    tiles = jnp.pad(images, ((0, 0), (pad, pad + 3), (pad, pad + 3), (0, 0)))
    for axis in (-2, -3):
        end = (images.shape[axis] + 2 * pad - side + 3) // 4 * 4 + 1
        tiles = jnp.stack([jax.lax.slice_in_dim(tiles, i, i + end, 4, axis) for i in range(side)])
    return tiles.reshape(side**2, -1, images.shape[-1])


def _in_blocks(images: jax.Array, tiles: int) -> jax.Array:
    most = max(_TILES_AT_A_TIME // tiles, 1)
    size = next(size for size in range(most, 0, -1) if len(images) % size == 0)
    return images.reshape(-1, size, *images.shape[1:])


def convolve(images: jax.Array, kernel: jax.Array, pad: int) -> jax.Array:
    height, width = (size + 2 * pad - 2 for size in images.shape[1:3])
    down, across, features = -(-height // 4), -(-width // 4), kernel.shape[-1]
    factors = _mapped(_KERNEL, after(images, kernel).reshape(9, *kernel.shape[2:]))
    blocks = _in_blocks(images, down * across)

    def fill(number: int, whole: jax.Array) -> jax.Array:
        tiles = _tiles(jax.lax.dynamic_index_in_dim(blocks, number, keepdims=False), pad, 6)
        outputs = _mapped(_OUTPUT.T, _mapped(_INPUT, tiles) @ factors)
        outputs = outputs.reshape(4, 4, -1, down, across, features).transpose(2, 3, 0, 4, 1, 5)
        outputs = outputs.reshape(-1, 4 * down, 4 * across, features)[:, :height, :width]
        return jax.lax.dynamic_update_index_in_dim(whole, outputs, number, 0)

    empty = after(images, jnp.zeros((*blocks.shape[:2], height, width, features)))
    return jax.lax.fori_loop(0, len(blocks), fill, empty).reshape(-1, height, width, features)


def kernel_gradient(images: jax.Array, cotangent: jax.Array, pad: int) -> jax.Array:
    def add(total: jax.Array, block: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        inputs = _mapped(_INPUT, _tiles(block[0], pad, 6))
        outputs = _mapped(_OUTPUT, _tiles(block[1], 0, 4))
        return total + jnp.einsum("pti,pto->pio", inputs, outputs), None

    channels, tiles = (images.shape[-1], cotangent.shape[-1]), _tiles(cotangent[:1], 0, 4).shape[1]
    blocks = _in_blocks(images, tiles), _in_blocks(cotangent, tiles)
    total = jax.lax.scan(add, after(cotangent, jnp.zeros((36, *channels))), blocks)[0]
    return _mapped(_KERNEL.T, total).reshape(3, 3, *channels)
