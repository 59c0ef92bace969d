import chex
import jax
import numpy as np
import pytest
import scipy.stats

from pljax import InputError, processes
from tests.processes.enumeration import PROCESSES, SETS, K

KEY = jax.random.key(0)


def test_the_order_of_sets():
    np.testing.assert_array_equal(processes.all_sets(K), SETS)


@pytest.mark.parametrize("name", PROCESSES)
def test_draws_and_probabilities_match_enumeration(name):
    process, table = PROCESSES[name]
    every_set = np.concatenate([SETS, [[False] * K, [True] * K]])
    chances = np.exp(jax.jit(processes.log_prob)(process, every_set, np.arange(K)[:, None]))
    np.testing.assert_allclose(chances, np.pad(table, ((0, 0), (0, 2))), atol=5e-5)

    drawn = np.asarray(processes.draw(KEY, process, np.tile(np.arange(K)[:, None], 4000)))
    counts = (drawn[:, :, None] == SETS).all(-1).sum(1)
    assert (counts.sum(1) == 4000).all(), "an empty or a full set was drawn"
    tails = scipy.stats.binom(4000, table)
    assert np.minimum(tails.cdf(counts), tails.sf(counts - 1)).min() > 1e-5


class TestTransforms(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_rates_can_be_mapped(self):
        def mean_size(rate):
            process = processes.flipping(rate, num_classes=10)
            return processes.draw(KEY, process, np.zeros(4000, int)).sum(1).mean()

        sizes = self.variant(jax.vmap(mean_size))(np.array([0, 0.1, 0.5], "f"))
        np.testing.assert_allclose(sizes, [1, 1.9, 5.491194], atol=0.08)


def test_extreme_sizes_need_no_table_and_no_rejection():
    pair = processes.draw(KEY, processes.flipping(0.999, num_classes=2), np.array([0, 1]))
    assert pair.tolist() == [[True, False], [False, True]]
    process, labels = processes.sampling(num_classes=1000), np.arange(100)
    drawn = np.asarray(processes.draw(KEY, process, labels))
    assert drawn[labels, labels].all() and abs(drawn.sum(1).mean() - 500.5) < 6
    chances = jax.jit(processes.log_prob)(process, drawn, labels)
    np.testing.assert_allclose(chances, -999 * np.log(2), rtol=1e-5)


def test_neighbours():
    rows = [processes.neighbour(n, num_classes=8).rate[0].tolist() for n in (1, 2, 3)]
    assert rows == [
        [0, 0.5, 0, 0, 0, 0, 0, 0],
        [0, 0.3, 0, 0, 0, 0, 0, 0.3],
        [0, 0.5, 0.3, 0.1, 0, 0.1, 0.3, 0.5],
    ]


def test_instance_dependent_sets_follow_each_examples_confusion():
    logits = np.log(np.repeat([[0.6, 0.3, 0.1, 1e-9], [0.6, 1e-9, 0.2, 0.2]], 4000, 0))
    drawn = jax.jit(processes.draw_instance_dependent)(KEY, logits, np.zeros(8000, int), rate=0.2)
    shares = np.asarray(drawn).reshape(2, 4000, 4).mean(1)
    np.testing.assert_allclose(shares, [[1, 0.45, 0.15, 0], [1, 0, 0.3, 0.3]], atol=0.025)


CLEAN = processes.flipping(0.1, num_classes=3)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: processes.flipping(1.0, num_classes=3), r"must lie in \[0, 1\)"),
        (lambda: processes.flipping(np.full((3, 3), -0.1)), r"at index \[0, 1\]"),
        (lambda: processes.flipping(np.zeros((3, 4))), "shape"),
        (lambda: processes.flipping(0.1), "num_classes"),
        (lambda: processes.all_sets(40), "too large"),
        (lambda: processes.sampling(np.zeros((40, 2))), "too large"),
        (lambda: processes.sampling(np.full((3, 6), 1 / 6)), "miss the true label"),
        (lambda: processes.arbitrary_sampling(np.full((3, 6), 0.1)), "sum to 1"),
        (lambda: processes.ambiguous_noise(CLEAN, float("nan")), "must lie in"),
        (lambda: processes.noisy_ambiguity(CLEAN, np.zeros(5)), "shape"),
        (lambda: processes.case(5, num_classes=3), "Unknown case"),
        (lambda: processes.draw(KEY, CLEAN, np.array([1, 2, 3])), "Subtract 1"),
        (lambda: processes.draw(KEY, CLEAN, np.array([-1])), "must lie in 0..2"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_the_noisy_sets_of_pico_plus_and_alim():
    labels, (q, rate) = np.zeros(40_000, int), (0.1, 0.3)
    process = processes.flipping(q, num_classes=10)
    dropped = processes.draw_dropped(KEY, process, labels, rate=rate)
    empty = rate * (1 - q) ** 9
    assert dropped.any(1).all()
    assert 1 - dropped[:, 0].mean() == pytest.approx((rate - empty) / (1 - empty), abs=0.01)
    swapped = processes.draw_swapped(KEY, process, labels, rate=rate)
    assert 1 - swapped[:, 0].mean() == pytest.approx(rate, abs=0.01)
    np.testing.assert_allclose(swapped[:, 1:].mean(0), q + rate / 9, atol=0.01)
