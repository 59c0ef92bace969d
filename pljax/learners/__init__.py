"""Learners behind one interface, with folds, pooling and the annotations' noise models.

A new learner is one module with a ``fit`` and a model, and one line in `LEARNERS`.
"""

import functools
import sys

from pljax.features import Inputs
from pljax.learners import _kernel, _logistic, _trees
from pljax.learners._base import Learner, Lesson, evidence, log_softmax, softmax
from pljax.learners._ensemble import Course, Ensemble, Learnt, learn
from pljax.learners._folds import folds_of, groups_of
from pljax.learners._network import NetworkModel, NetworkSettings
from pljax.learners._pool import Pool
from pljax.learners._ridge import Points, kernel
from pljax.learners._sets import Sets
from pljax.learners._voters import Voters, ballots

__all__: list[str] = []

_MOST_TEXTS_FOR_KERNELS, _MOST_CLASSES_FOR_TREES = 3000, 50


def _has_vectors(inputs: Inputs, classes: int) -> bool:
    return bool(inputs.blocks.keys() - {"images"})


def _has_table(inputs: Inputs, classes: int) -> bool:
    return "table" in inputs.blocks


def _suits_kernel(inputs: Inputs, classes: int) -> bool:
    small = inputs.sparse is None or len(inputs) <= _MOST_TEXTS_FOR_KERNELS
    return small and _has_vectors(inputs, classes)


def _suits_trees(inputs: Inputs, classes: int) -> bool:
    return _has_table(inputs, classes) and classes <= _MOST_CLASSES_FOR_TREES


_focused = functools.partial(_kernel.fit, focused=True)
LEARNERS = {
    "kernel": Learner(_kernel.fit, _kernel.KernelModel, 2, _suits_kernel, 20_000),
    "focused kernel": Learner(_focused, _kernel.KernelModel, 2, _has_table, 20_000),
    "trees": Learner(_trees.fit, _trees.TreesModel, 1, _suits_trees, 200_000),
    "logistic": Learner(_logistic.fit, _logistic.LogisticModel, 1, _has_vectors, 100_000),
    "network": Learner(
        NetworkSettings().fit,
        NetworkModel,
        1,
        lambda inputs, _: "images" in inputs.blocks,
        sys.maxsize,
    ),
}
