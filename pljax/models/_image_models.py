"""Models for images of ``[batch, height, width, channels]``."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from pljax.errors import InputError
from pljax.models._convolution import Conv, pool
from pljax.models._layers import Dense, batch_norm, style


def check_images(model: str, inputs: jax.Array, smallest: int) -> None:
    if inputs.ndim != 4 or min(inputs.shape[1:3]) < smallest:
        raise InputError(
            f"{model} needs images [height, width, channels] of at least {smallest}×{smallest} "
            f"pixels, but each input has the shape {inputs.shape[1:]}. Use mlp or linear."
        )


class DenseNet(nn.Module):
    """DenseNet-22: three blocks of three bottleneck layers, with a growth rate of 12."""

    num_classes: int
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"
    loops_well = True

    @nn.compact
    def __call__(self, inputs: jax.Array, train: bool = False) -> jax.Array:
        check_images("densenet", inputs, 4)

        def unit(hidden: jax.Array, channels: int, side: int) -> jax.Array:
            activated = nn.relu(batch_norm(hidden, train))
            return Conv(channels, side, **style(self))(activated)

        hidden = Conv(24, **style(self))(inputs)
        for block in range(3):
            for _ in range(3):
                hidden = jnp.concatenate([hidden, unit(unit(hidden, 48, 1), 12, 3)], -1)
            if block < 2:
                hidden = pool(unit(hidden, hidden.shape[-1] // 2, 1), jnp.add) / 4
        pooled = nn.relu(batch_norm(hidden, train)).mean((1, 2))
        return Dense(self.num_classes, **style(self))(pooled)


class ConvNet(nn.Module):
    """The nine convolutions of the slides' CIFAR-10 table, with channel dropout."""

    num_classes: int
    dropout_rate: float = 0.25
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"
    loops_well = True

    @nn.compact
    def __call__(self, inputs: jax.Array, train: bool = False) -> jax.Array:
        check_images("convnet", inputs, 28)

        def unit(hidden: jax.Array, channels: int, pad: bool) -> jax.Array:
            hidden = Conv(channels, pad=pad, use_bias=True, **style(self))(hidden)
            return nn.leaky_relu(batch_norm(hidden, train), 0.01)

        hidden = inputs
        for channels in (128, 256):
            for _ in range(3):
                hidden = unit(hidden, channels, pad=True)
            hidden = pool(hidden, jnp.maximum)
            hidden = nn.Dropout(self.dropout_rate, (1, 2), deterministic=not train)(hidden)
        for channels in (512, 256, 128):
            hidden = unit(hidden, channels, pad=False)
        return Dense(self.num_classes, **style(self))(hidden.mean((1, 2)))
