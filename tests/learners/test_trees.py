import ctypes

import lightgbm
import numpy as np

from pljax.features import Inputs
from pljax.learners import TrainingSet, _trees


def test_neither_fitting_nor_predicting_changes_the_threads_under_another_fold():
    threads = ctypes.c_int.in_dll(lightgbm.basic._LIB, "LGBM_DEFAULT_NUM_THREADS")
    table = np.random.default_rng(0).normal(size=(60, 3))
    inputs = Inputs(table, np.zeros(3, int))
    model = _trees.fit(TrainingSet(inputs, table, np.ones(60), seed=0))
    assert threads.value == 1
    model.logits(inputs)
    assert threads.value == 1
