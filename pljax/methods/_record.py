"""The simple form of a method, which sees only logits, and its lift to an objective."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax

from pljax.methods._objective import Epoch, MethodState, Objective, Step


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
      protocol: whose defaults a method of your own takes. None is "paper".
    """

    loss: Callable[[jax.Array, jax.Array, MethodState], jax.Array]
    init: Callable[[jax.Array], MethodState] = _no_state
    after_step: Callable[[jax.Array, jax.Array, MethodState], Any] | None = None
    second_pass: bool = False
    after_epoch: Callable[[Epoch, Any, jax.Array, MethodState], MethodState] | None = None
    needs_logits: bool = False
    shifted_logits: bool = False
    posterior: Callable[[MethodState], jax.Array] | None = None
    protocol: str | None = None


def _without_state(
    loss: Callable[..., jax.Array], logits: jax.Array, candidates: jax.Array, _: Any, **options: Any
) -> jax.Array:
    return loss(logits, candidates, **options)


def stateless(loss: Callable[..., jax.Array], **options: Any) -> Method:
    """The method that minimises ``loss(logits, candidates, **options)``."""
    return Method(loss=functools.partial(_without_state, loss, **options))


@functools.cache
def lift(method: Method | Objective) -> Objective:
    """The same object for equal methods, so that their runs share compiled code."""
    if isinstance(method, Objective):
        return method

    def after_step(step: Step, _: None, updated: Step) -> MethodState:
        assert method.after_step is not None
        logits = (updated if method.second_pass else step).outputs.logits
        return step.state._replace(examples=method.after_step(logits, step.candidates, step.state))

    kind = "shifted" if method.shifted_logits else "plain"
    return Objective(
        loss=lambda step: (method.loss(step.outputs.logits, step.candidates, step.state), None),
        init=lambda start: method.init(start.candidates),
        after_step=method.after_step and after_step,
        after_epoch=method.after_epoch,
        epoch_logits=kind if method.needs_logits else None,
        posterior=method.posterior,
    )
