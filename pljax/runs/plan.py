"""Which runs train together, and how long they will take."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pljax.methods import lift
from pljax.models import Network, network_of
from pljax.runs.config import RunConfig, is_file

Shapes = Callable[[RunConfig], tuple[tuple[int, ...], int]]  # the training inputs', and k

# On the CPU, an MLP's products already fill the cores, and convolutions slow down under vmap.
_LARGEST_STACK = {
    "cpu": {"linear": 48, "shallow": 20},
    "accelerator": {"linear": 256, "shallow": 256, "mlp": 64},
}
_FREE = ("loss", "options", "process", "lr", "weight_decay", "schedule", "configuration")
_MEMORY_SHARE = 0.4
# The share of a large product's rate that a training step keeps, roughly.
_EFFICIENCY = {"mlp": 0.7, "densenet": 0.15, "lenet": 0.5}


@functools.cache
def _variables(network: Network, shape: tuple[int, ...]) -> Any:
    return jax.eval_shape(lambda: network.init(jax.random.key(0), jnp.zeros((1, *shape))))


def _bytes_per_run(config: RunConfig, shape: tuple[int, ...], classes: int) -> int:
    leaves = jax.tree.leaves(_variables(network_of(config.module(classes)), shape[1:]))
    # Weights, momentum, gradients and a spare; each layer's activations; sets, state and logits.
    weights = 4 * sum(leaf.size for leaf in leaves)
    activations = 2 * config.batch_size * sum(sum(leaf.shape[-1:]) for leaf in leaves)
    return 4 * (weights + activations + 8 * shape[0] * classes)


def stacks(
    configs: Sequence[RunConfig], shapes: Shapes, *, cpu: bool, devices: int, memory: int
) -> list[list[int]]:
    """The runs' indices, grouped. There is a stack for each device if there are enough runs."""
    groups: dict[Any, list[int]] = {}
    for index, config in enumerate(configs):
        # Seeds have their own batches, which only an accelerator multiplies faster together.
        seed = config.seed if cpu or is_file(config.dataset) else 0
        free: Any = dict.fromkeys(_FREE)
        shared = dataclasses.replace(config, seed=seed, **free), lift(config.method).views[0]
        groups.setdefault(shared, []).append(index)
    planned = []
    for members in groups.values():
        config = configs[members[0]]
        largest = min(
            _LARGEST_STACK["cpu" if cpu else "accelerator"].get(config.model, 1),
            int(_MEMORY_SHARE * memory / _bytes_per_run(config, *shapes(config))),
            math.ceil(len(configs) / devices),
        )
        count = math.ceil(len(members) / max(largest, 1))
        planned += [part.tolist() for part in np.array_split(members, count)]
    return planned


def product_rate(size: int = 1024, repeats: int = 5) -> float:
    """The first device's FLOPs per second, on a large float32 matrix product."""
    matrix, product, best = jnp.ones((size, size)), jax.jit(jnp.dot), math.inf
    for _ in range(repeats + 1):
        started = time.perf_counter()
        product(matrix, matrix).block_until_ready()
        best = min(best, time.perf_counter() - started)
    return 2 * size**3 / best


@functools.cache
def _forward_flops(network: Network, shape: tuple[int, ...]) -> float:
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        inputs = jax.ShapeDtypeStruct((64, *shape), jnp.float32)
        lowered: Any = jax.jit(network.apply).lower(*_variables(network, shape), inputs)
        return lowered.cost_analysis()["flops"] / 64


def estimate_seconds(configs: Sequence[RunConfig], shapes: Shapes) -> float:
    """From each run's arithmetic and this machine's rate. Expect it within a factor of two."""
    work = 0.0
    for config in configs:
        shape, classes = shapes(config)
        passes = 2 if config.model == "linear" else 3
        objective = lift(config.method)
        passes *= len(objective.views)
        passes += getattr(config.method, "second_pass", 0) + bool(objective.epoch_logits)
        flops = _forward_flops(network_of(config.module(classes)), shape[1:])
        flops *= config.steps * config.batch_size if config.steps else shape[0] * config.epochs
        work += flops * (passes + 1.2 / config.eval_every) / _EFFICIENCY.get(config.model, 0.5)
    return work / product_rate(1024 if jax.default_backend() == "cpu" else 8192)
