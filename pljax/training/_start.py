"""The state of a stack before its first step, built on the host."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from pljax.errors import InputError
from pljax.methods import Method, MethodState
from pljax.training._forward import apply_evaluation, mode_arguments
from pljax.training._run import Stream, key_of
from pljax.training._step import TrainState, optimiser


@functools.partial(jax.jit, static_argnums=(0, 1))
def _first_state(model: nn.Module, shape: tuple[int, ...], key: jax.Array) -> TrainState:
    statistics = dict(model.init(key, jnp.zeros((1, *shape)), **mode_arguments(model, False)))
    params = statistics.pop("params")
    return TrainState(params, statistics, optimiser(1.0, 0.0).init(params))


def first_state(model: nn.Module, shape: tuple[int, ...], seeds: list[int]) -> TrainState:
    by_seed = {seed: _first_state(model, shape, key_of(seed, Stream.INIT)) for seed in set(seeds)}
    return jax.tree.map(lambda *leaves: np.stack(leaves), *(by_seed[seed] for seed in seeds))


@functools.partial(jax.jit, static_argnums=0)
def first_method_state(method: Method, candidates: Any) -> MethodState:
    state = jax.vmap(method.init)(candidates)
    if not isinstance(state, MethodState) or any(
        leaf.shape[:2] != candidates.shape[:2] for leaf in jax.tree.leaves(state.examples)
    ):
        raise InputError("A method's init must return a MethodState with one row per example.")
    return state


@functools.lru_cache(maxsize=64)
def _traced(model: nn.Module, shape: tuple[int, ...]) -> Any:
    def logits(inputs: jax.Array) -> jax.Array:
        state = _first_state(model, shape, jax.random.key(0))
        return apply_evaluation(model, state.params, state.statistics, inputs)

    return jax.make_jaxpr(logits)(jax.ShapeDtypeStruct((2, *shape), jnp.float32))


def is_convolutional(model: nn.Module, shape: tuple[int, ...]) -> bool:
    return "conv_general_dilated" in str(_traced(model, shape))


def check_outputs(model: nn.Module, shape: tuple[int, ...], classes: int) -> None:
    given = _traced(model, shape).out_avals[0].shape
    if given != (2, classes):
        raise InputError(
            f"The model must give [rows, {classes}] logits, one per class, but for two rows it "
            f"gives {list(given)}."
        )
