import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from pljax import audit


@given(st.integers(1, 500), st.floats(0, 1))
def test_a_proportions_interval_is_scipys_exact_one(trials, share):
    successes = round(share * trials)
    exact = scipy.stats.binomtest(successes, trials).proportion_ci()
    np.testing.assert_allclose(audit.proportion_interval(successes, trials), exact, atol=1e-9)


def test_without_trials_nothing_is_known():
    assert audit.proportion_interval(0, 0) == (0, 1)


def test_the_count_of_wrong_labels_holds_in_simulated_audits():
    random = np.random.default_rng(0)
    held = []
    for _ in range(200):
        wrong = random.random(400) < random.uniform(0.02, 0.4)
        low, high = audit.wrong_labels_interval(wrong[:100].sum(), 100, 400)
        held.append(low <= wrong.sum() <= high < low + 80)
    assert np.mean(held) >= 0.92


def test_in_a_large_table_that_interval_is_clopper_and_pearsons():
    exact = scipy.stats.binomtest(10, 100).proportion_ci()
    counts = audit.wrong_labels_interval(10, 100, 10**6)
    np.testing.assert_allclose(np.divide(counts, 10**6), exact, atol=1e-3)


def test_every_eligible_row_is_as_likely_to_be_drawn():
    eligible = np.arange(10) >= 2
    drawn = np.concatenate([audit.draw_random_rows(eligible, 2, seed) for seed in range(2000)])
    assert np.bincount(drawn) / 2000 == pytest.approx(eligible / 4, abs=0.03)


def test_unsure_rows_take_turns_by_the_classes_in_doubt():
    probabilities = np.array([[0.5, 0.5, 0]] * 3 + [[0, 0.6, 0.4], [0.95, 0, 0.05]])
    rows = audit.pick_unsure_rows(np.arange(5), probabilities, np.zeros(5, bool), 4)
    assert rows.tolist() == [0, 3, 1, 2]
