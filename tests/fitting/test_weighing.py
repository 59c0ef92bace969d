import numpy as np
import pytest
import scipy.optimize
import scipy.sparse

from pljax.annotators import Opinions
from pljax.fitting._weighing import Weights, corrected


def drawn_from(scores, random):
    return np.eye(scores.shape[1])[(scores + random.gumbel(size=scores.shape)).argmax(1)]


def test_many_labels_recover_the_weights_that_made_them():
    random = np.random.default_rng(0)
    ballots = scipy.sparse.csr_array(np.hstack(np.eye(3)[random.integers(0, 3, (2, 20_000))]))
    opinions = Opinions(random.normal(size=(2, 20_000, 3)), ballots)
    votes = scipy.sparse.csr_array(np.vstack([1.5 * np.eye(3), np.roll(np.eye(3), 1, 1)]))
    true = Weights(np.array([0.5, 1.0]), np.array([0.7, 0, -0.7]), votes)
    targets = drawn_from(true.scores(opinions), random)
    found = corrected(Weights.plain(np.array([2.0, 0.0]), 3, 6), opinions, targets, 1)
    error = found.scores(opinions) - true.scores(opinions)
    assert np.abs(error - error.mean(1, keepdims=True)).mean() < 0.04


def test_the_gradient_is_that_of_the_loss(monkeypatch):
    random = np.random.default_rng(0)
    errors = []

    def check(loss_and_gradient, start, **_):
        point = random.normal(size=start.shape)
        numeric = scipy.optimize.approx_fprime(point, lambda x: loss_and_gradient(x)[0])
        errors.append(np.abs(numeric - loss_and_gradient(point)[1]).max())
        return scipy.optimize.OptimizeResult(x=start)

    monkeypatch.setattr(scipy.optimize, "minimize", check)
    opinions = Opinions(
        random.random((2, 40, 3)), scipy.sparse.random_array((40, 9), density=0.3, rng=0).tocsr()
    )
    corrected(Weights.plain(np.ones(2), 3, 9), opinions, random.random((40, 3)), 1)
    assert errors == [pytest.approx(0, abs=1e-4)]


def test_the_scale_alone_can_be_fitted():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 3))
    targets = drawn_from(logits, random)
    found = corrected(Weights.plain(np.ones(1), 3), Opinions.of(2 * logits), targets, leeway=0)
    assert found.opinions == pytest.approx([0.5], abs=0.04) and not found.bias.any()
