"""Partial-label learning in JAX.

Submodules load on first use, so that ``import pljax`` costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pljax.errors import InputError

if TYPE_CHECKING:
    from pljax import (
        augment,
        data,
        losses,
        methods,
        metrics,
        models,
        noise,
        processes,
        theory,
        training,
    )
    from pljax.estimator import PartialLabelClassifier

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "PartialLabelClassifier",
    "augment",
    "data",
    "losses",
    "methods",
    "metrics",
    "models",
    "noise",
    "processes",
    "theory",
    "training",
]


def __getattr__(name: str) -> Any:
    if name == "PartialLabelClassifier":
        return importlib.import_module("pljax.estimator").PartialLabelClassifier
    if name in __all__:
        return importlib.import_module(f"pljax.{name}")
    raise AttributeError(f"module 'pljax' has no attribute {name!r}")
