import numpy as np
import pytest

from pljax import audit
from tests.audit.audits import in_rounds

PRIORITY = np.repeat([1.0, 4.0], 100)


def test_each_row_is_drawn_as_often_as_its_chance_says():
    random = np.random.default_rng(0)
    samples = [list(in_rounds(PRIORITY, [30, 30], random))[-1] for _ in range(300)]
    drawn = np.mean([each.drawn for each in samples], axis=0).reshape(2, -1).mean(1)
    chances = np.mean([each.chance for each in samples], axis=0).reshape(2, -1).mean(1)
    assert drawn == pytest.approx(chances, abs=0.01) and drawn[1] > 3 * drawn[0]


def test_the_first_rows_of_a_draw_are_a_sample_too():
    random = np.random.default_rng(0)
    firsts = np.concatenate([audit.draw_rows(PRIORITY, 80, random)[:20] for _ in range(500)])
    exposure = audit.exposure_after(PRIORITY, np.ones(200, bool), 20)
    assert (firsts < 100).sum() / 500 == pytest.approx(-np.expm1(-exposure[:100]).sum(), abs=0.25)


def test_new_rows_catch_up_before_any_other_is_drawn():
    exposure = np.repeat([0.3, 0.0], [100, 400])
    more = audit.top_up(exposure, np.ones(500), np.ones(500, bool), 40)
    assert not more[:100].any()
    assert 1 - np.exp(-more[100:]) == pytest.approx(40 / 400)


def test_the_weights_count_the_open_rows_though_hard_ones_are_withdrawn_between_rounds():
    random = np.random.default_rng(0)
    hard = np.arange(300) < 60
    estimates = []
    for _ in range(2000):
        first = random.random(300) < 0.3
        eligible = ~first & ~hard
        second = eligible & (random.random(300) < 0.4)
        draws = [
            audit.Draw(np.full(300, -np.log(0.7)), np.ones(300, bool), first),
            audit.Draw(np.full(300, -np.log(0.6)), eligible, second),
        ]
        sample = audit.Sample.of(draws, eligible & ~second)
        weights = sample.odds_against * sample.drawn - sample.withdrawn
        estimates.append([weights[hard].sum(), weights[~hard].sum()])
    assert np.mean(estimates, axis=0) == pytest.approx([0, 240 * 0.7 * 0.6], abs=0.5)
