import numpy as np
from scipy.spatial.distance import cdist

from pljax.features import Inputs
from pljax.learners import TrainingSet, _kernel, _ridge
from tests.helpers import digits, flipped

RANDOM = np.random.default_rng(0)
X, TARGETS = RANDOM.normal(size=(40, 5)).astype("f"), RANDOM.random((40, 3), "f")
WEIGHTS = RANDOM.uniform(0.5, 1.5, 40)


def test_both_forms_equal_refitting_without_each_row():
    distances = [cdist(X, X, metric) for metric in ("sqeuclidean", "cityblock")]
    matrix = sum(np.exp(-each / each.mean()) for each in distances) / 2 + 1
    damped = matrix + np.diag(0.1 / WEIGHTS)

    def without(row):
        rest = np.arange(40) != row
        return matrix[row, rest] @ np.linalg.solve(damped[rest][:, rest], TARGETS[rest])

    points, widths = _ridge.Points(X, None), _ridge.bandwidths(X)
    for ridge in (
        _ridge.Exact(points, widths, WEIGHTS),
        _ridge.LowRank(points, points, widths, WEIGHTS),
    ):
        np.testing.assert_allclose(ridge.left_out(TARGETS), [*map(without, range(40))], atol=1e-3)
        np.testing.assert_allclose(
            ridge.coefficients(TARGETS), np.linalg.solve(damped, TARGETS), atol=2e-3
        )


def test_the_low_rank_form_learns_across_blocks(monkeypatch):
    monkeypatch.setattr(_kernel, "EXACT_ROWS", 100)
    monkeypatch.setattr(_kernel, "CENTRES", 300)
    images, labels = digits()
    inputs = Inputs(images.reshape(-1, 64).astype("f"), np.zeros(64, int))
    training = TrainingSet(inputs, np.where(flipped(labels), 0, -1e4), np.ones(len(labels)), 0)
    logits = _kernel.fit(training.take(np.arange(1400))).logits(inputs.take(slice(1400, None)))
    assert ((logits.argmax(-1) == labels[1400:]).mean(1) > 0.9).all()
