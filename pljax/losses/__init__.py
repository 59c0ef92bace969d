"""Partial-label losses as pure functions.

`logits` is float ``[..., k]`` and `candidates` a bool or 0/1 mask of the same shape. A loss
returns one value per example, in at least float32. An empty candidate row has loss 0 and
gradient 0, so it serves as padding.
"""

from pljax.losses._average import (
    average,
    cce,
    check_parameter,
    focal,
    gce,
    mae,
    mse,
    pce,
    rce,
    uniform_target,
)
from pljax.losses._complementary import exp, mcl, scl_exp, scl_nl
from pljax.losses._identification import candidate_posterior, cc, weighted_cross_entropy
from pljax.losses._leveraged import inside_and_outside_terms, leveraged_weighted, leveraged_weights
from pljax.losses._pairs import forward, ga, nn, op_w, pc, scl_lw

__all__ = [
    "average",
    "candidate_posterior",
    "cc",
    "cce",
    "exp",
    "focal",
    "forward",
    "ga",
    "gce",
    "leveraged_weighted",
    "leveraged_weights",
    "mae",
    "mcl",
    "mse",
    "nn",
    "op_w",
    "pc",
    "pce",
    "rce",
    "scl_exp",
    "scl_lw",
    "scl_nl",
    "uniform_target",
    "weighted_cross_entropy",
]
