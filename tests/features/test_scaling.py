import numpy as np

from pljax.features import Inputs, Scaler


def test_a_row_without_an_embedding_gets_the_mean_and_spoils_no_other():
    embedded = np.array([[2, 6], [4, 8], [np.nan, np.nan]], np.float32)
    inputs = Inputs(np.zeros((3, 0), np.float32), np.zeros(0, int), embedded=embedded)
    np.testing.assert_allclose(Scaler.of(inputs)(inputs), [[-1, -1], [1, 1], [0, 0]])
