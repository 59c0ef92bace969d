"""How candidate sets arise from true labels.

A process is a pytree: it passes through `jit`, and its rates can be `vmap`ped. None emits the
empty or the full set. Rates are checked where they are concrete.
"""

from pljax.processes._build import (
    ambiguous_noise,
    arbitrary_sampling,
    case,
    flipping,
    neighbour,
    noisy_ambiguity,
    sampling,
)
from pljax.processes._draw import draw, draw_instance_dependent, log_prob
from pljax.processes._kinds import Complement, Flipping, LabelNoise, Process, Table
from pljax.processes._noisy import draw_dropped, draw_swapped
from pljax.processes._sets import all_sets, check_classes

__all__ = [
    "Process",
    "all_sets",
    "ambiguous_noise",
    "arbitrary_sampling",
    "case",
    "draw",
    "draw_dropped",
    "draw_instance_dependent",
    "draw_swapped",
    "flipping",
    "log_prob",
    "neighbour",
    "noisy_ambiguity",
    "sampling",
]
