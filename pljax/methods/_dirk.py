"""DIRK: distillation from a teacher whose candidates are lifted above its non-candidates."""

import jax
import jax.numpy as jnp

from pljax._logspace import masked_softmax
from pljax.losses import weighted_cross_entropy
from pljax.methods._objective import MethodState, Objective, Step
from pljax.methods._parts import followed


def dirk(*, momentum: float = 0.99) -> Objective:
    """Wu et al. 2024, without the refinement of representations.

    Args:
      momentum: of the teacher, a running mean of the network.
    """

    def loss(step: Step) -> tuple[jax.Array, None]:
        teacher, sets = step.forward(step.state.shared, step.views[0]).logits, step.candidates
        inside, outside = masked_softmax(teacher, sets), masked_softmax(teacher, ~sets)
        weakest = jax.nn.softmax(teacher).min(-1, keepdims=True, initial=1, where=sets)
        rival = outside.max(-1, keepdims=True)
        share = jnp.where(rival > 0, rival / (rival + weakest), 1)
        targets = share * inside + (1 - share) * outside
        return weighted_cross_entropy(step.outputs.logits, targets), None

    return Objective(
        loss=loss,
        init=lambda start: MethodState(shared=start.another_network(start.key)),
        after_step=lambda step, _, updated: MethodState(
            shared=followed(step, step.state.shared, updated.params.network, momentum)
        ),
    )
