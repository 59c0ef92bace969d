"""The promise, against simulations in which it is nearly false."""

import numpy as np
import pytest

from pljax import audit
from tests.audit.audits import evenly_wrong, in_rounds, one_round

ROWS = 2000
CONFIDENCE = np.linspace(1, 0.9, ROWS)
EVEN = np.ones(ROWS)


def broken(sample, wrong, accuracy):
    accepted = audit.accepted_rows(sample, CONFIDENCE, wrong, accuracy)
    return wrong[accepted].sum() > (1 - accuracy) * accepted.sum()


@pytest.mark.parametrize("accuracy", [0.9, 0.95])
@pytest.mark.parametrize(
    ("counts", "later"),
    [([100] * 3, None), ([80] * 8, None), ([100] * 3, np.linspace(1, 2, ROWS))],
    ids=["3 rounds", "8 rounds", "chances that change"],
)
def test_labels_just_under_the_promise_are_seldom_accepted_in_any_round(accuracy, counts, later):
    random = np.random.default_rng(0)
    wrong = evenly_wrong(ROWS, 1.02 * (1 - accuracy))
    ever = [
        any(
            audit.accepted_rows(sample, CONFIDENCE, wrong, accuracy).any()
            for sample in in_rounds(EVEN, counts, random, later)
        )
        for _ in range(400)
    ]
    assert 0 < np.mean(ever) <= 0.05


@pytest.mark.parametrize("hidden_in", ["unlikely rows", "likely rows"])
def test_errors_cannot_hide_behind_unequal_chances(hidden_in):
    random = np.random.default_rng(0)
    unlikely = np.arange(ROWS) % 2 == 0
    where = unlikely if hidden_in == "unlikely rows" else ~unlikely
    wrong = np.zeros(ROWS, bool)
    wrong[where] = evenly_wrong(where.sum(), 0.11 / where.mean())
    samples = [one_round(np.where(unlikely, 1.0, 3.0), 300, random) for _ in range(300)]
    assert audit.accepted_rows(samples[0], CONFIDENCE, wrong & False, 0.9).any()
    assert np.mean([broken(sample, wrong, 0.9) for sample in samples]) <= 0.05


def test_checking_only_right_labels_besides_the_sample_does_not_pass_for_accuracy():
    """The table is 95% right, but the rows that are left are 86% right."""
    random = np.random.default_rng(0)
    wrong = evenly_wrong(ROWS, 0.05)
    confirmed = ~wrong & (np.arange(ROWS) % 3 > 0)
    samples = [one_round(EVEN, 800, random) for _ in range(100)]
    assert audit.accepted_rows(
        one_round(EVEN, 800, random), CONFIDENCE, wrong & confirmed, 0.9
    ).any()
    samples = [each._replace(open=each.open & ~confirmed) for each in samples]
    assert np.mean([broken(sample, wrong, 0.9) for sample in samples]) <= 0.05


def test_good_labels_are_accepted_down_to_where_they_turn_bad():
    wrong = np.arange(ROWS) >= 1500
    sample = one_round(EVEN, 300, np.random.default_rng(0))
    accepted = audit.accepted_rows(sample, CONFIDENCE, wrong, 0.95)
    assert (accepted == sample.open)[:1500].all() and wrong[accepted].mean() < 0.05


def test_a_flawless_sample_must_be_as_large_as_the_exact_test_needs():
    """0.95^58 is over 5%, so 58 right labels prove nothing."""
    rows = 100_000
    for count, enough in ((58, False), (100, True)):
        sample = one_round(np.ones(rows), count, np.random.default_rng(0))
        accepted = audit.accepted_rows(sample, np.ones(rows), np.zeros(rows, bool), 0.95)
        assert accepted.any() == enough


def test_rows_without_a_chance_are_never_accepted():
    sample = one_round(1.0 * (np.arange(ROWS) % 5 > 0), 300, np.random.default_rng(0))
    accepted = audit.accepted_rows(sample, CONFIDENCE, np.zeros(ROWS, bool), 0.9)
    assert not accepted[::5].any() and accepted.sum() == 1600 - 300


def test_rows_that_tie_are_accepted_together():
    confidence = np.where(np.arange(ROWS) < 1500, 0.99, 0.6)
    sample = one_round(EVEN, 300, np.random.default_rng(0))
    accepted = audit.accepted_rows(sample, confidence, np.arange(ROWS) >= 1600, 0.95)
    assert (accepted == (sample.open & (confidence > 0.9))).all()


def test_the_threshold_for_new_rows_is_about_all_rows_and_not_the_unchecked_ones():
    """Nearly all bad rows are checked, so the open ones are good. New rows would not be."""
    random = np.random.default_rng(0)
    bad = np.arange(ROWS) % 8 == 0
    confidence = np.full(ROWS, 0.95)
    sample = one_round(np.where(bad, 30.0, 1.0), 600, random)
    assert audit.accepted_rows(sample, confidence, bad, 0.9).any()
    assert audit.threshold_for_new_rows(sample, confidence, bad, 0.9) == np.inf
    assert audit.threshold_for_new_rows(sample, confidence, bad & False, 0.9) == 0.95


def test_new_rows_just_under_the_promise_seldom_get_a_threshold():
    random = np.random.default_rng(0)
    thresholds = [
        audit.threshold_for_new_rows(
            one_round(EVEN, 300, random), CONFIDENCE, random.random(ROWS) < 0.101, 0.9
        )
        for _ in range(400)
    ]
    assert 0 < np.isfinite(thresholds).mean() <= 0.05
