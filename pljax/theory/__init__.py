"""Whether a loss is safe for a kind of ambiguity. Everything runs on the host, in float64."""

from pljax.theory._bounds import AVERAGE_LOSSES, LossBounds, loss_bounds
from pljax.theory._certify import Certificate, breaking_point, certify
from pljax.theory._leveraged import leveraged_supervised_loss, smallest_beta
from pljax.theory._matrices import TOLERANCE, inclusion_matrix, is_uniform, weight_matrix

__all__ = [
    "Certificate",
    "LossBounds",
    "breaking_point",
    "certify",
    "inclusion_matrix",
    "leveraged_supervised_loss",
    "loss_bounds",
    "smallest_beta",
    "weight_matrix",
]
