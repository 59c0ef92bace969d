import jax
import numpy as np
import pytest
import scipy.stats
from scipy.special import softmax

from pljax import InputError, metrics, processes
from tests.helpers import flipped


def calibrated_model(rows, seed=0):
    random = np.random.default_rng(seed)
    logits = 3 * random.normal(size=(rows, 10))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(1)


def test_proxies_by_hand():
    logits = np.log([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7], [0.2, 0.6, 0.2], [0.4, 0.3, 0.3]])
    mask = np.array([[1, 1, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]])
    assert jax.jit(metrics.covering_rate)(logits, mask) == pytest.approx(2 / 3)
    assert jax.jit(metrics.approximated_accuracy)(logits, mask) == pytest.approx((0.625 + 1) / 3)


def test_the_unbiased_accuracy_finds_the_true_one():
    (logits, labels), process = calibrated_model(20_000), processes.case(3, num_classes=10)
    mask = np.asarray(processes.draw(jax.random.key(0), process, labels))
    estimate = metrics.unbiased_accuracy(logits, mask, process)
    assert estimate.low < (logits.argmax(1) == labels).mean() < estimate.high
    covered = int(mask[np.arange(20_000), logits.argmax(1)].sum())
    wilson = scipy.stats.binomtest(covered, 20_000).proportion_ci(method="wilson")
    # Case 3 holds the truth in 73% of its sets, and a given wrong label in 13%.
    np.testing.assert_allclose(estimate[1:], (np.array(wilson) - 0.13) / 0.6, atol=1e-5)
    with pytest.raises(InputError, match="uniform process"):
        metrics.unbiased_accuracy(logits, mask, processes.neighbour(1, num_classes=10))


@pytest.mark.parametrize(("noise", "tight"), [(0, False), (0.2, False), (0, True)])
def test_sets_reach_their_coverage(noise, tight):
    logits, labels = calibrated_model(20_000)
    mask = flipped(labels, 0.02, noise)
    weights = softmax(np.where(mask, logits, -np.inf), 1)[:10_000] if tight else None
    threshold = jax.jit(metrics.conformal_threshold)(
        logits[:10_000], mask[:10_000], weights=weights
    )
    sets = np.asarray(metrics.prediction_sets(logits, threshold))[10_000:]
    coverage = sets[np.arange(10_000), labels[10_000:]].mean()
    assert coverage >= 0.9 - noise - 0.01
    assert coverage < 0.915 if tight else sets.sum(1).mean() < 9


def test_the_threshold_is_the_conformal_rank():
    p = np.linspace(0.05, 0.95, 19)
    logits, mask = np.log(np.stack([p, 1 - p], 1)), np.tile([1, 0], (19, 1))
    threshold = jax.jit(
        lambda coverage: metrics.conformal_threshold(logits, mask, coverage=coverage)
    )
    assert np.exp(threshold(0.9)) == pytest.approx(0.10)  # the 18th of 19: (19 + 1) × 0.9
    assert threshold(0.96) == -np.inf
