"""What the theory says of a run's setting."""

from collections.abc import Callable

import numpy as np

from pljax import methods, processes, theory
from pljax.processes import Complement, LabelNoise
from pljax.runs.config import RunConfig
from pljax.runs.process_names import GIVEN
from pljax.theory import AVERAGE_LOSSES, TOLERANCE

_NOISE = {"label noise": processes.ambiguous_noise, "complement": processes.noisy_ambiguity}


def miss_rate(process: processes.Process) -> float:
    """P(y ∉ S), for equally frequent classes."""
    return max(0.0, float(1 - np.diag(theory.inclusion_matrix(process)).mean()))


def breaking_points(process: processes.Process) -> list[tuple[str, float, float | None]]:
    """For each kind of noise: its rate now, and the rate at which domination ends.

    The process's own last noise is varied if it has one rate. Other noise is added on top.
    """

    def family(kind: Callable, base: processes.Process) -> Callable[[float], processes.Process]:
        return lambda rate: kind(base, rate)

    points = []
    for (name, kind), own in zip(_NOISE.items(), (LabelNoise, Complement), strict=True):
        base, rate = process, 0.0
        if isinstance(process, own) and np.ndim(process.rate) == 0:  # type: ignore[attr-defined]
            base, rate = process.base, float(process.rate)  # type: ignore[attr-defined]
        points.append((name, rate, theory.breaking_point(family(kind, base))))
    return points


def warning(config: RunConfig, process: processes.Process | None) -> str | None:
    """One line if the setting has no guarantee."""
    if methods.needs_truth(config.loss) or config.process == GIVEN:
        return None
    if process is None:
        return f"No guarantee: the theory does not cover {config.process}."
    options = dict(config.options)
    if not theory.certify(process, "mae").dominated:
        return f"No guarantee: under {config.process} the true label does not dominate."
    if config.loss in AVERAGE_LOSSES:
        if not theory.certify(process, config.loss, **options).robust:
            return f"No guarantee: {config.loss} is unbounded, and may overfit. mae has one."
    elif config.method.posterior is None and miss_rate(process) > TOLERANCE:
        return (
            f"No guarantee: {miss_rate(process):.0%} of these sets miss the truth, and "
            f"{config.loss} has no bound for that. mae has one."
        )
    elif options.get("psi", methods.entry(config.loss).psi) in ("sigmoid", "ramp"):
        needed = theory.smallest_beta(process)
        if options.get("beta", np.inf) <= needed:
            return f"No guarantee: under {config.process}, --beta must be above {needed:.3g}."
    return None
