import itertools

import numpy as np
import pytest
from pljax.learners._sets import _plateau

from pljax.features import Inputs
from pljax.learners import Sets, Voters, ballots, folds_of, groups_of
from pljax.learners._ensemble import _p_value
from pljax.tables import Votes
from tests.helpers import flipped

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("evenness", [0, 0.5, 1])
def test_each_classs_sets_have_probabilities_that_add_up_to_one(evenness):
    sets = flipped(RANDOM.choice(4, 500, p=[0.6, 0.2, 0.1, 0.1]), 0.3, classes=4)
    # P(S | y) is S's frequency times the likelihood, so a mean over rows is a sum over sets.
    np.testing.assert_allclose(
        np.exp(Sets(sets, evenness=evenness).log_likelihood).mean(0), 1, atol=1e-3
    )


def test_the_miss_rate_is_that_of_label_noise_followed_by_flipping():
    sets = np.array(
        [each for each in itertools.product([False, True], repeat=4) if 0 < sum(each) < 4]
    )
    found = np.exp(Sets.of_new(sets, np.ones(4), np.ones(1), np.array(0.3 / 3)))
    noise = np.where(np.eye(4), 0.7, 0.1)  # every set that holds the noisy label is as likely
    exact = sets @ noise
    np.testing.assert_allclose(*(each / each.sum(1, keepdims=True) for each in (found, exact)))


@pytest.mark.parametrize("floor", [0, 0.2])
def test_the_plateau_is_where_the_misses_start(floor):
    low, rate, high = _plateau(RANDOM.random(20_000) < floor + 0.3 * np.linspace(0, 1, 20_000) ** 2)
    assert low <= floor <= high < floor + 0.03 and abs(rate - floor) < 0.01


def test_the_test_of_the_features_is_students_on_whole_groups():
    t = 2 / (1 / 3**0.5) / 2**0.5  # sums of 1, 2 and 3, over the root of two degrees of freedom
    p = _p_value(np.array([0.5, 0.5, 2, 3]), np.array([7, 7, 8, 9]))
    assert p == pytest.approx(0.5 - t / (2 * (1 + t**2) ** 0.5))


def test_copies_and_groups_stay_in_one_fold():
    x = np.arange(60.0)[:, None]
    x[1] = x[0]
    given = np.where(np.arange(60) < 40, (np.arange(60) + 1) // 2, -1)
    groups = groups_of(Inputs(x, np.zeros(1, int)), given)
    folds = folds_of(groups, np.arange(60) < 59, 0, None)
    assert len(set(groups[:3])) == 1 and len(set(groups)) == 40
    assert all(len(set(folds[groups == each])) == 1 for each in groups)
    assert folds[59] == -1 and np.ptp(np.bincount(folds[:59])) <= 3


def test_a_rule_that_seldom_abstains_weighs_less():
    row, voter = np.r_[0:98, 0:9], np.repeat([0, 1], [98, 9])
    model = Voters.rules(ballots(Votes(row, voter, voter, np.ones(107)), (98, 2), 2), 2)
    np.testing.assert_allclose(model.log_likelihood[0], -np.log([0.99, 0.1]))


def test_a_voters_matrix_is_the_chance_of_each_vote_given_the_truth():
    truth = np.repeat([0, 1], [9000, 1000])
    said = np.where(np.arange(10_000) % 5, truth, 1 - truth)
    cast = ballots(Votes(np.arange(10_000), 0 * said, said, np.ones(10_000)), (10_000, 2), 1)
    matrix = np.exp(Voters(cast, 2, np.zeros(2)).refit(np.eye(2)[truth]).weights)
    np.testing.assert_allclose(matrix, [[0.8, 0.2], [0.2, 0.8]], atol=0.01)
