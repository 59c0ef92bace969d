import itertools

import numpy as np
import pytest

from pljax.annotators import Sets
from pljax.annotators._miss_rate import MissRate, plateau, with_checks
from pljax.audit import Interval
from pljax.tables import Annotations, Checks
from tests.helpers import flipped
from tests.simulated import NAMES

CLEAN = MissRate(0.0, Interval(0.0, 1.0), "none")


def sets_of(mask):
    return Annotations("sets", list(NAMES), mask)


@pytest.mark.parametrize("evenness", [0, 0.5, 1])
def test_each_classs_sets_have_probabilities_that_add_up_to_one(evenness):
    labels = np.random.default_rng(0).choice(4, 500, p=[0.6, 0.2, 0.1, 0.1])
    sets = flipped(labels, 0.3, classes=4)
    likelihood = np.exp(Sets.of(sets, CLEAN, evenness).log_likelihood(sets_of(sets)))
    # P(S | y) is S's frequency times the likelihood, so a mean over rows is a sum over sets.
    np.testing.assert_allclose(likelihood.mean(0), 1, atol=1e-3)


def test_the_miss_rate_is_that_of_label_noise_followed_by_flipping():
    sets = np.array(list(itertools.product([False, True], repeat=4))[1:-1])
    found = np.exp(Sets(np.ones(4), np.ones(1), 0.3 / 3, CLEAN).log_likelihood(sets_of(sets)))
    noise = np.where(np.eye(4), 0.7, 0.1)  # every set that holds the noisy label is as likely
    exact = sets @ noise
    np.testing.assert_allclose(*(each / each.sum(1, keepdims=True) for each in (found, exact)))


def test_a_class_that_no_set_names_is_never_the_likeliest():
    sets = np.c_[flipped(np.arange(300) % 3, classes=3), np.zeros(300, bool)]
    source = Sets.of(sets, CLEAN._replace(rate=0.1), evenness=1)
    assert (source.log_likelihood(sets_of(sets)).argmax(1) != 3).all()


@pytest.mark.parametrize("floor", [0, 0.2])
def test_the_plateau_is_where_the_misses_start(floor):
    chance = floor + 0.3 * np.linspace(0, 1, 20_000) ** 2
    rate, (low, high), _ = plateau(np.random.default_rng(0).random(20_000) < chance)
    assert low <= floor <= high < floor + 0.03 and abs(rate - floor) < 0.01


@pytest.mark.parametrize(("reason", "rate"), [("random", 0.2), ("chosen", 0.2), ("unsure", 0.01)])
def test_checks_outside_their_sets_give_the_rate_or_else_its_floor(reason, rate):
    checks = Checks.none(1000)
    checks.labels[:50] = [1] * 10 + [0] * 40
    checks.random[:50] = reason == "random"
    checks.unsure[:50] = reason == "unsure"
    first_class_alone = np.tile([True, False], (1000, 1))
    assert with_checks(CLEAN, first_class_alone, checks).rate == pytest.approx(rate)
