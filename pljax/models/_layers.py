"""Layers that the models share."""

import functools
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from pljax.errors import unknown_name

INITIALISATIONS = ("xavier", "fan-in")


def _uniform(key: jax.Array, shape: tuple[int, ...], fan: int) -> jax.Array:
    """Uniform in ±√(6 / fan). A flat draw compiles several times faster than a shaped one."""
    limit = math.sqrt(6 / fan)
    flat = jax.random.uniform(key, (math.prod(shape),), jnp.float32, -limit, limit)
    return flat.reshape(shape)


def weights(
    layer: nn.Module, shape: tuple[int, ...], fan: int, fan_in: int, biases: int
) -> tuple[jax.Array, jax.Array | None]:
    """A layer's kernel, and its bias unless `biases` is 0.

    "xavier" draws the kernel in ±√(6 / fan), and starts the bias at 0. "fan-in" is PyTorch's
    default: both in ±1 / √fan_in.
    """
    if layer.initialisation not in INITIALISATIONS:
        raise unknown_name("initialisation", layer.initialisation, INITIALISATIONS)
    if layer.initialisation == "xavier":
        kernel, start = layer.param("kernel", _uniform, shape, fan), nn.initializers.zeros
    else:
        start = functools.partial(_uniform, fan=6 * fan_in)
        kernel = layer.param("kernel", start, shape)
    return kernel, layer.param("bias", start, (biases,)) if biases else None


def style(model: nn.Module) -> dict[str, Any]:
    """What a model hands on to each of its layers."""
    return {"dtype": model.dtype, "initialisation": model.initialisation}


def contract(a: jax.Array, b: jax.Array, axes: tuple[int, int], dtype: DTypeLike) -> jax.Array:
    dimensions = ((axes[:1], axes[1:]), ((), ()))
    return jax.lax.dot_general(
        a.astype(dtype), b.astype(dtype), dimensions, preferred_element_type=jnp.float32
    )


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _narrow_product(inputs: jax.Array, kernel: jax.Array, dtype: DTypeLike) -> jax.Array:
    """Rounds the operands, in the backward pass too, and sums in float32."""
    return contract(inputs, kernel, (1, 1), dtype)


_narrow_product.defvjp(
    lambda inputs, kernel, dtype: (contract(inputs, kernel, (1, 1), dtype), (inputs, kernel)),
    lambda dtype, saved, cotangent: (
        contract(cotangent, saved[1], (1, 0), dtype),
        contract(cotangent, saved[0], (0, 0), dtype),
    ),
)


class Dense(nn.Module):
    """A dense layer with a kernel of ``[out, in]``.

    In that layout a stack of kernels is already one tall matrix, so stacked runs on a shared
    batch need a single product and no transpose.
    """

    features: int
    use_bias: bool = True
    dtype: DTypeLike = jnp.float32
    initialisation: str = "xavier"

    @nn.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        shape = (self.features, inputs.shape[-1])
        kernel, bias = weights(self, shape, sum(shape), shape[1], self.use_bias * self.features)
        if jnp.dtype(self.dtype) == jnp.float32:
            outputs = contract(inputs, kernel, (1, 1), jnp.float32)
        else:
            outputs = _narrow_product(inputs.astype(jnp.float32), kernel, self.dtype)
        return outputs if bias is None else outputs + bias


def batch_norm(inputs: jax.Array, train: bool) -> jax.Array:
    """PyTorch's momentum, and a variance that keeps its precision far from zero."""
    return nn.BatchNorm(not train, momentum=0.9, use_fast_variance=False)(inputs)
