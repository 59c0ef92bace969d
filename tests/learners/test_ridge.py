import numpy as np
from scipy.spatial.distance import cdist

from pljax import kernel
from pljax.kernel import _learner, _ridge
from tests.helpers import digits, flipped

RANDOM = np.random.default_rng(0)
X, TARGETS = RANDOM.normal(size=(40, 5)).astype("f"), RANDOM.random((40, 3), "f")


def test_both_forms_equal_refitting_without_each_row():
    distances = [cdist(X, X, metric) for metric in ("sqeuclidean", "cityblock")]
    matrix = sum(np.exp(-each / each.mean()) for each in distances) / 2 + 1

    def without(row):
        rest = np.arange(40) != row
        return matrix[row, rest] @ np.linalg.solve(
            matrix[rest][:, rest] + 0.1 * np.eye(39), TARGETS[rest]
        )

    widths, targets = _ridge.bandwidths(X), _ridge.padded(TARGETS)
    for ridge in (_ridge.Exact(X, widths), _ridge.LowRank(X, X, widths)):
        np.testing.assert_allclose(
            ridge.left_out(targets)[:40], [*map(without, range(40))], atol=1e-3
        )
        exact = np.linalg.solve(matrix + 0.1 * np.eye(40), TARGETS)
        np.testing.assert_allclose(ridge.coefficients(targets), exact, atol=2e-3)


def test_the_low_rank_form_learns_across_blocks(monkeypatch):
    monkeypatch.setattr(_learner, "EXACT_ROWS", 100)
    monkeypatch.setattr(_ridge, "_LOW_RANK_BLOCK", 512)
    images, labels = digits()
    inputs = images.reshape(-1, 64).astype("f") / 16
    fit = kernel.fit(inputs[:1400], flipped(labels[:1400]))
    assert (fit.model.logits(inputs[1400:]).argmax(1) == labels[1400:]).mean() > 0.93
