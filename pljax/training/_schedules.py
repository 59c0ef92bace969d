"""Learning-rate schedules and optimisers, by name."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import optax

from pljax import _own
from pljax.errors import InputError, unknown_name

Optimiser = Callable[[Any, Any], optax.GradientTransformation]  # from the rate and the decay

# From the epochs in all, to the factor on the rate after so many epochs.
SCHEDULES: dict[str, Callable[[int], optax.Schedule]] = {
    "constant": lambda epochs: optax.constant_schedule(1.0),
    "halve-50": lambda epochs: optax.exponential_decay(1.0, 50, 0.5, staircase=True),
    "smooth-50": lambda epochs: optax.exponential_decay(1.0, 50, 0.5),
    "drop-50": lambda epochs: optax.piecewise_constant_schedule(1.0, {50: 0.1}),
    "cosine": lambda epochs: optax.cosine_decay_schedule(1.0, epochs),
}


@functools.lru_cache(maxsize=64)
def factors(schedule: str, epochs: int) -> np.ndarray:
    """The factor on the rate in each epoch."""
    return np.broadcast_to(SCHEDULES[schedule](epochs)(np.arange(epochs)), epochs)


def _decayed(build: Callable[..., Any], rate: Any, decay: Any) -> optax.GradientTransformation:
    """The decay is added to the gradient, as in PyTorch."""
    return optax.chain(optax.add_decayed_weights(decay), build(rate))


_OPTIMISERS: dict[str, Optimiser] = {
    "sgd": functools.partial(_decayed, functools.partial(optax.sgd, momentum=0.9)),
    "adam": functools.partial(_decayed, optax.adam),
    "adamw": lambda rate, decay: optax.adamw(rate, weight_decay=decay),
}


@functools.lru_cache(maxsize=64)
def _own_optimiser(given: Any) -> Optimiser:
    if isinstance(given, optax.GradientTransformation):
        return lambda rate, decay: given
    if not callable(given) or not inspect.signature(given).parameters:
        raise InputError("An optimiser must be a function of the learning rate, like optax.lion.")
    if "weight_decay" in inspect.signature(given).parameters:
        return lambda rate, decay: given(rate, weight_decay=decay)
    return functools.partial(_decayed, given)


def optimiser_of(given: Any) -> Optimiser:
    """From a name, a function such as `optax.lion`, or a finished transformation."""
    if not isinstance(given, str):
        return _own_optimiser(given)
    if _own.is_own(given):
        return _own_optimiser(_own.find(given))
    if given not in _OPTIMISERS:
        raise unknown_name("optimiser", given, [*_OPTIMISERS, "FILE.py:FUNCTION"])
    return _OPTIMISERS[given]
