import numpy as np
import pytest

from pljax import audit
from tests.audit.audits import one_round


def unchecked(rows):
    return audit.Sample.of([], np.ones(rows, bool))


@pytest.mark.parametrize("rows", [3000, 30_000])
def test_the_checks_that_are_said_to_be_needed_bring_what_was_said(rows):
    random = np.random.default_rng(0)
    confidence = 1 - 0.3 * np.linspace(0, 1, rows) ** 3
    nothing = np.zeros(rows, bool)
    checks, gain = audit.checks_needed(unchecked(rows), confidence, nothing, np.ones(rows), 0.95, 0)
    accepted = [
        audit.accepted_rows(
            one_round(np.ones(rows), checks, random),
            confidence,
            random.random(rows) > confidence,
            0.95,
        ).sum()
        for _ in range(41)
    ]
    assert np.median(accepted) == pytest.approx(gain, rel=0.25) and gain > rows / 2


def test_no_number_of_checks_helps_weak_labels():
    confidence = np.linspace(0.9, 0.5, 3000)
    assert not audit.checks_needed(
        unchecked(3000), confidence, confidence < 0, np.ones(3000), 0.95, 0
    )


def test_a_rare_class_gets_enough_of_the_sample():
    labels = (np.arange(5000) < 100).astype(int)
    priority = audit.priorities(unchecked(5000), labels, np.full(5000, 0.8), 0.95, 200)
    sample = one_round(priority, 200, np.random.default_rng(0))
    assert sample.chance[:100].sum() > 18  # a plain sample has 4


def test_a_sure_row_gets_a_smaller_chance_but_not_none():
    confidence = np.repeat([1.0, 0.8], [800, 200])
    sample = one_round(np.ones(1000), 100, np.random.default_rng(0))
    priority = audit.priorities(sample, np.arange(1000) % 2, confidence, 0.95, 100)
    assert priority[0] > 0 and priority[-1] == pytest.approx(2 * priority[0])


def test_unsure_rows_take_turns_by_the_classes_in_doubt():
    probabilities = np.array([[0.5, 0.5, 0]] * 3 + [[0, 0.6, 0.4], [0.95, 0, 0.05]])
    rows = audit.pick_unsure_rows(np.arange(5), probabilities, np.zeros(5, bool), 4)
    assert rows.tolist() == [0, 3, 1, 2]


def test_a_large_table_with_few_rows_to_draw_has_a_forecast_too():
    priority = 1.0 * (np.arange(60_000) % 1001 == 1)
    confidence = np.linspace(1, 0.9, 60_000)
    assert not audit.checks_needed(unchecked(60_000), confidence, priority < 0, priority, 0.95, 0)
