"""A convolution that runs as matrix products on the CPU.

XLA's own is slow there in any layout but the forward one, and with few channels uses one core.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from pljax._fusion import stored
from pljax.models import _winograd
from pljax.models._layers import contract, weights

# Below this many channels, the taps' products are too thin, and are joined into one.
_NARROW = 32
_WIDE = 64  # from here, Winograd's products outweigh its maps


def _plain(inputs: jax.Array, kernel: jax.Array, pad: int) -> jax.Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        inputs, kernel, (1, 1), [(pad, pad)] * 2, None, None, layout
    )


def _windows(images: jax.Array, pad: int, side: int, stride: int = 1) -> list[jax.Array]:
    """What each tap of a kernel sees, as ``[pixels, channels]``."""
    padded = stored(jnp.pad(images, ((0, 0), (pad, pad), (pad, pad), (0, 0))))
    height, width = (size - side + 1 for size in padded.shape[1:3])
    return [
        padded[:, row : row + height : stride, column : column + width : stride].reshape(
            -1, images.shape[-1]
        )
        for row in range(side)
        for column in range(side)
    ]


def _kernel_gradient(inputs: jax.Array, cotangent: jax.Array, pad: int, side: int) -> jax.Array:
    def products(windows: list[jax.Array], other: jax.Array) -> jax.Array:
        flat = other.reshape(-1, other.shape[-1])
        groups = [jnp.concatenate(windows, 1)] if windows[0].shape[1] < _NARROW else windows
        stacked = jnp.concatenate([contract(each, flat, (0, 0), flat.dtype) for each in groups])
        return stacked.reshape(side, side, -1, flat.shape[1]).astype(flat.dtype)

    if inputs.shape[-1] <= cotangent.shape[-1]:
        return products(_windows(inputs, pad, side), cotangent)
    return products(_windows(cotangent, side - 1 - pad, side), inputs)[::-1, ::-1].swapaxes(2, 3)


def _is_wide(kernel: jax.Array) -> bool:
    return len(kernel) == 3 and min(kernel.shape[2:]) >= _WIDE and kernel.dtype == jnp.float32


def _by_one_product(inputs: jax.Array, kernel: jax.Array, pad: int) -> jax.Array:
    """The taps are laid side by side at the end that has fewer channels."""
    side, _, channels, features = kernel.shape
    height, width = (size + 2 * pad - side + 1 for size in inputs.shape[1:3])
    if channels <= features:
        taps = jnp.concatenate(_windows(inputs, pad, side), 1)
        return (taps @ kernel.reshape(-1, features)).reshape(len(inputs), height, width, -1)
    padded = jnp.pad(inputs, ((0, 0), (pad, pad), (pad, pad), (0, 0)))
    taps = padded.reshape(-1, channels) @ jnp.moveaxis(kernel, 2, 0).reshape(channels, -1)
    taps = taps.reshape(*padded.shape[:3], side, side, features)
    parts = [taps[:, i : i + height, j : j + width, i, j] for i, j in np.ndindex(side, side)]
    return stored(functools.reduce(jnp.add, parts))


def _forward(inputs: jax.Array, kernel: jax.Array, pad: int) -> jax.Array:
    on_cpu = _winograd.convolve if _is_wide(kernel) else _by_one_product
    return jax.lax.platform_dependent(
        cpu=lambda: on_cpu(inputs, kernel, pad), default=lambda: _plain(inputs, kernel, pad)
    )


def _backward(pad: int, saved: Any, cotangent: jax.Array) -> tuple[jax.Array, jax.Array]:
    (inputs, kernel), cotangent = saved, stored(cotangent)
    return jax.lax.platform_dependent(
        cpu=lambda: (
            _forward(cotangent, kernel[::-1, ::-1].swapaxes(2, 3), len(kernel) - 1 - pad),
            _winograd.kernel_gradient(inputs, cotangent, pad)
            if _is_wide(kernel)
            else _kernel_gradient(inputs, cotangent, pad, len(kernel)),
        ),
        default=lambda: jax.vjp(functools.partial(_plain, pad=pad), *saved)[1](cotangent),
    )


_convolve = jax.custom_vjp(_forward, nondiff_argnums=(2,))
_convolve.defvjp(
    lambda inputs, kernel, pad: (_forward(inputs, kernel, pad), (inputs, kernel)), _backward
)


class Conv(nn.Module):
    """With an odd side. "xavier" counts only the outputs here, which makes it He's."""

    features: int
    side: int = 3
    pad: bool = True
    use_bias: bool = False
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"
    stride: int = 1

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        shape = (self.side, self.side, inputs.shape[-1], self.features)
        fan_in, fan_out = (self.side**2 * channels for channels in shape[2:])
        kernel, bias = weights(self, shape, fan_out, fan_in, self.use_bias * self.features)
        if self.side == 1:
            inputs = inputs[:, :: self.stride, :: self.stride]
            flat = contract(inputs.reshape(-1, shape[2]), kernel[0, 0], (1, 0), self.dtype)
            outputs = flat.reshape(*inputs.shape[:-1], -1)
        elif self.stride > 1:
            taps = jnp.concatenate(_windows(inputs, self.side // 2, self.side, self.stride), 1)
            flat = contract(taps, kernel.reshape(-1, self.features), (1, 0), self.dtype)
            outputs = flat.reshape(*inputs[:, :: self.stride, :: self.stride].shape[:-1], -1)
        else:
            narrow = stored(inputs).astype(self.dtype), kernel.astype(self.dtype)
            outputs = _convolve(*narrow, self.pad * (self.side // 2)).astype(jnp.float32)
        return outputs if bias is None else outputs + bias


def pool(images: jax.Array, reduce: Any) -> jax.Array:
    """Halves the height and the width. `reduce` joins two arrays."""
    count, height, width, channels = images.shape
    even = images[:, : height // 2 * 2, : width // 2 * 2]
    tiles = even.reshape(count, height // 2, 2, width // 2, 2, channels)
    rows = reduce(*jnp.unstack(tiles, axis=2))
    return reduce(*jnp.unstack(rows, axis=3))
