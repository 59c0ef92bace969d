"""LeNet, whose few channels cannot fill a processor's vectors. So its batch comes last."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from pljax._fusion import stored
from pljax.models._image_models import check_images
from pljax.models._layers import Dense, contract, style, weights

_SIDE = 5


def _patches(images: jax.Array, pad: int) -> jax.Array:
    """What each 2×2 block of outputs sees: ``[6 · 6 · channels, down, across, batch]``."""
    pixels = images.reshape(-1, images.shape[-1])
    numbers = np.arange(len(pixels)).reshape(images.shape[:-1])
    numbers = np.pad(numbers, ((0, 0), (pad, pad), (pad, pad)), constant_values=len(pixels))
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (_SIDE + 1,) * 2, (1, 2))
    index = windows[:, ::2, ::2].transpose(3, 4, 0, 1, 2)
    if pad:
        pixels = jnp.concatenate([pixels, jnp.zeros_like(pixels[:1])])
    return stored(pixels).at[index.reshape(-1, *index.shape[3:])].get(mode="promise_in_bounds")


class PooledConv(nn.Module):
    """A 5×5 convolution and 2×2 max pooling of ``[channels, height, width, batch]``.

    One product gives all four outputs of a block, from the kernel in its four places.
    """

    features: int
    pad: bool
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"

    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        shape = (_SIDE, _SIDE, len(images), self.features)
        fan_in, fan_out = (_SIDE**2 * channels for channels in shape[2:])
        kernel, bias = weights(self, shape, fan_out, fan_in, self.features)
        assert bias is not None
        kernel = jnp.moveaxis(kernel, -1, 0)
        placed = [
            jnp.pad(kernel, ((0, 0), (i, 1 - i), (j, 1 - j), (0, 0))) for i, j in np.ndindex(2, 2)
        ]
        patches = _patches(images, self.pad * (_SIDE // 2))
        matrix = jnp.stack(placed).reshape(-1, len(patches))
        outputs = contract(matrix, patches.reshape(len(patches), -1), (1, 0), self.dtype)
        pooled = _largest(outputs.reshape(4, self.features, -1)) + bias[:, None]
        return pooled.reshape(-1, *patches.shape[1:])


@jax.custom_jvp
def _largest(four: jax.Array) -> jax.Array:
    return jnp.maximum(jnp.maximum(four[0], four[1]), jnp.maximum(four[2], four[3]))


@_largest.defjvp
def _of_the_first_winner(primals: tuple, tangents: tuple) -> tuple[jax.Array, jax.Array]:
    """Sharing the gradient among ties, as `jnp.max` does, takes a quarter of a step."""
    (four,), largest = primals, _largest(*primals)
    winner = jnp.select([each == largest for each in four[:3]], [0, 1, 2], 3)
    return largest, jnp.where(winner == jnp.arange(4)[:, None, None], tangents[0], 0).sum(0)


class LeNet(nn.Module):
    """LeNet-5 with ReLU and max pooling: 61,706 parameters on 28×28 grey images of ten classes.

    Images of under 28 pixels a side are padded to that with zeros.
    """

    num_classes: int
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"

    @nn.compact
    def __call__(self, inputs: jax.Array, train: bool = False) -> jax.Array:
        check_images("lenet", inputs, 1)
        margins = [max(28 - side, 0) for side in inputs.shape[1:3]]
        hidden = jnp.pad(inputs, [(0, 0), *((m // 2, m - m // 2) for m in margins), (0, 0)])
        hidden = hidden.swapaxes(0, 3)
        for number, (channels, pad) in enumerate([(6, True), (16, False)]):
            layer = PooledConv(channels, pad, name=f"Conv_{number}", **style(self))
            hidden = nn.relu(layer(hidden))
        hidden = hidden.swapaxes(0, 3).reshape(len(inputs), -1)
        for width in (120, 84):
            hidden = nn.relu(Dense(width, **style(self))(hidden))
        return Dense(self.num_classes, **style(self))(hidden)
