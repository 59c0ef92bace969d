"""The record that the engine knows."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax


class MethodState(NamedTuple):
    """Two pytrees of arrays.

    Attributes:
      examples: each leaf has one row per example. In a step it holds the batch's rows.
      shared: the same for all examples.
    """

    examples: Any = ()
    shared: Any = ()


class Epoch(NamedTuple):
    """The epoch that has just ended, counted from 1, and how many there will be."""

    number: jax.Array
    total: int


def _no_state(candidates: jax.Array) -> MethodState:
    return MethodState()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Method:
    """What ``--loss`` names. Its functions are pure, and run under jit and vmap.

    Attributes:
      loss: ``(logits, candidates, state)`` to one value per example. Under mixup it is taken once
        for each partner.
      init: every row's ``candidates`` to the first state.
      after_step: ``(logits, candidates, state)`` to the batch's new ``state.examples``.
      second_pass: `after_step` gets logits from a pass after the update, not the step's own.
      after_epoch: ``(epoch, logits, candidates, state)``, for all rows, to the whole new state.
      needs_logits: `after_epoch` gets every row's logits in evaluation mode, instead of None.
      shifted_logits: those come from shifted images, if the run shifts its images.
      posterior: ``state`` to each row's probabilities over all classes, for a method that doubts
        the sets. Their mass outside the sets is reported as the noise rate.
    """

    loss: Callable[[jax.Array, jax.Array, MethodState], jax.Array]
    init: Callable[[jax.Array], MethodState] = _no_state
    after_step: Callable[[jax.Array, jax.Array, MethodState], Any] | None = None
    second_pass: bool = False
    after_epoch: Callable[[Epoch, Any, jax.Array, MethodState], MethodState] | None = None
    needs_logits: bool = False
    shifted_logits: bool = False
    posterior: Callable[[MethodState], jax.Array] | None = None


def stateless(loss: Callable[..., jax.Array], **options: Any) -> Method:
    """The method that minimises ``loss(logits, candidates, **options)``."""
    return Method(loss=lambda logits, candidates, state: loss(logits, candidates, **options))
