"""The bounds of the base losses: Table 1 of Lv et al. 2021."""

import inspect
import math
from typing import NamedTuple

from pljax import losses
from pljax.errors import unknown_name
from pljax.losses import check_parameter
from pljax.processes import check_classes

AVERAGE_LOSSES = ("mae", "mse", "rce", "gce", "pce", "cce", "focal")


class LossBounds(NamedTuple):
    """``ℓ(p, i) ≤ term`` and ``lower ≤ Σ_i ℓ(p, i) ≤ upper``: U, C1 and C2, or None."""

    term: float | None
    lower: float | None
    upper: float | None


def loss_bounds(loss: str, *, num_classes: int, **parameters: float) -> LossBounds:
    """U, C1 and C2 of a base loss. `parameters` are the loss's own, such as ``q=0.7``.

    Examples:
      >>> loss_bounds("mse", num_classes=10)
      LossBounds(term=2.0, lower=9.0, upper=18.0)
    """
    if loss not in AVERAGE_LOSSES:
        raise unknown_name("average loss", loss, AVERAGE_LOSSES)
    k = float(check_classes(num_classes))
    defaults = inspect.getfullargspec(getattr(losses, loss)).kwonlydefaults or {}
    for name, value in parameters.items():
        if name not in defaults:
            raise unknown_name(f"parameter of {loss}", name, defaults or ["(it has none)"])
        check_parameter(name, value)
    values = {name: float(value) for name, value in (defaults | parameters).items()}
    if loss in ("mae", "rce"):
        scale = -values.get("log_zero", -2.0)
        return LossBounds(scale, scale * (k - 1), scale * (k - 1))
    if loss == "mse":
        return LossBounds(2.0, k - 1, 2 * k - 2)
    if loss == "gce":
        q = values["q"]
        return LossBounds(1 / q, (k - k ** (1 - q)) / q, (k - 1) / q)
    if loss == "pce":
        tau = values["tau"]
        lower = k * math.log(k) if k <= tau else k - tau + k * math.log(tau)
        return LossBounds(math.log(tau) + 1, lower, (k - 1) * (math.log(tau) + 1))
    return LossBounds(None, k * math.log(k) if loss == "cce" else None, None)
