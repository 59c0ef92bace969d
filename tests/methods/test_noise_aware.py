import numpy as np
import pytest
from scipy.special import log_softmax

from pljax import methods

SETS = np.array([[1, 1, 0], [0, 1, 1], [1, 0, 1]], bool)
FIRST, SECOND = np.random.default_rng(0).normal(size=(2, 3, 3)).astype("f")


@pytest.mark.parametrize(("stepped", "expected"), [(True, (FIRST + SECOND) / 2), (False, SECOND)])
def test_a_rows_belief_is_the_geometric_mean_of_its_views(stepped, expected):
    method = methods.get("noise-aware")
    state = method.init(SETS)
    if stepped:
        state = state._replace(examples=method.after_step(FIRST, SETS, state))
    state = method.after_epoch(methods.Epoch(1, 9), SECOND, SETS, state)
    np.testing.assert_allclose(state.examples.log_mean, log_softmax(expected, 1), atol=1e-5)
