import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from pljax import audit
from tests.audit.audits import one_round


@given(st.integers(1, 500), st.floats(0, 1))
def test_a_proportions_interval_is_scipys_exact_one(trials, share):
    successes = round(share * trials)
    exact = scipy.stats.binomtest(successes, trials).proportion_ci()
    np.testing.assert_allclose(audit.proportion_interval(successes, trials), exact, atol=1e-9)


def test_without_trials_nothing_is_known():
    assert audit.proportion_interval(0, 0) == (0, 1)


@pytest.mark.parametrize("errors", [0, 10, 60])
def test_in_a_large_table_the_wrong_labels_have_clopper_and_pearsons_interval(errors):
    sample = one_round(np.ones(10**5), 100, np.random.default_rng(0))
    wrong = sample.drawn & (sample.drawn.cumsum() <= errors)
    counts = audit.wrong_labels_interval(sample, wrong, wrong & False)
    exact = scipy.stats.binomtest(errors, 100).proportion_ci()
    np.testing.assert_allclose(np.divide(counts, 10**5), exact, atol=5e-3)


@pytest.mark.parametrize("rates", [(0.2, 0.02), (0.02, 0.3)])
def test_the_count_of_wrong_labels_holds_with_unequal_chances(rates):
    random = np.random.default_rng(0)
    held = []
    for _ in range(150):
        wrong = random.random(600) < np.repeat(rates, 300)
        sample = one_round(np.repeat([1.0, 4.0], 300), 150, random)
        low, high = audit.wrong_labels_interval(sample, wrong, wrong & False)
        held.append(low <= wrong[sample.open].sum() <= high < low + 130)
    assert np.mean(held) >= 0.93


def test_an_unclear_row_counts_against_each_bound():
    sample = one_round(np.ones(1000), 100, np.random.default_rng(0))
    nothing = np.zeros(1000, bool)
    some = sample.drawn & (sample.drawn.cumsum() <= 10)
    low, high = audit.wrong_labels_interval(sample, some, unclear=some)
    assert low == 0 and high == audit.wrong_labels_interval(sample, some, nothing).high


def spam(random, rows=2000):
    """A class of 5%, and labels with many false alarms."""
    truth = (random.random(rows) < 0.05).astype(int)
    return truth, (2.2 * truth + random.normal(size=rows) > 1.5).astype(int)


@pytest.mark.parametrize("favour", [1.0, 3.0])
def test_a_rare_classs_intervals_hold_and_beat_the_checks_alone(favour):
    random = np.random.default_rng(0)
    held, narrower = [], []
    for _ in range(100):
        truth, guesses = spam(random)
        sample = one_round(np.where(guesses, favour, 1.0), 300, random)
        labels = np.where(sample.drawn, truth, guesses)
        known = np.where(sample.drawn, truth, -1)
        figures = audit.class_figures(sample, 0.1 + 0.8 * np.eye(2)[guesses], labels, known)
        hits = (labels & truth).sum()
        actual = (truth.mean(), hits / labels.sum(), hits / truth.sum())
        held.append([f[1, 1] <= x <= f[2, 1] for f, x in zip(figures, actual, strict=True)])
        alone = scipy.stats.binomtest(15, 300).proportion_ci()
        narrower.append(np.ptp(figures.share[1:, 1]) / np.ptp(alone))
        assert figures.share[0].sum() == pytest.approx(1)
    assert np.mean(held, axis=0).min() >= 0.91 and np.mean(narrower) < 0.85


def test_rows_without_a_chance_may_be_of_any_class():
    old = np.arange(1000) < 400
    sample = one_round(1.0 * old, 200, np.random.default_rng(0))
    labels = np.zeros(1000, int)
    known = np.where(sample.drawn, 0, -1)
    share, precision, _ = audit.class_figures(sample, np.eye(2)[labels], labels, known)
    assert share[2, 1] >= 0.6 and precision[1, 0] <= 0.4


def test_joint_figures_hold_both():
    one, other = (
        audit.ClassFigures(*[np.array(each)[:, None]] * 3) for each in ([5, 2, 6], [7, 4, 9])
    )
    assert audit.joint_class_figures(one, other).recall[:, 0].tolist() == [6, 2, 9]


def test_a_class_that_hides_in_the_promise_is_found():
    labels = (np.arange(2000) % 20 == 0).astype(int)
    wrong = np.arange(2000) % 40 == 0
    sample = one_round(np.where(labels, 3.0, 1.0), 300, np.random.default_rng(0))
    doubted = audit.doubted_classes(sample, labels, wrong, np.ones(2000, bool), 0.95)
    assert doubted == {1: pytest.approx(0.5, abs=0.2)}
