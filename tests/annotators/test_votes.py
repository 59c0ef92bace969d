import numpy as np
import pytest
import scipy.stats

from pljax.annotators import Belief, Margins, Rules, Tempering, Voters, _voters
from pljax.annotators._agreement import krippendorff_alpha, panel_worth
from pljax.pooling import softmax
from pljax.tables import Checks
from tests.simulated import answers, votes_of


def counts_of(matrix, classes):
    return (np.asarray(matrix)[..., None] == np.arange(classes)).sum(1).astype(float)


def test_a_voters_matrix_is_the_chance_of_each_vote_given_the_truth():
    truth = np.repeat([0, 1], [9000, 1000])
    votes = votes_of("voters", np.where(np.arange(10_000) % 5, truth, 1 - truth)[:, None], 2)
    sure = Belief(50 * np.eye(2)[truth], np.ones(10_000, bool), np.zeros((10_000, 2)))
    source = Voters.start(votes, None).update(votes, sure, Checks.none(10_000))
    np.testing.assert_allclose(np.exp(source.weights[:2]), [[0.8, 0.2], [0.2, 0.8]], atol=0.01)


def test_without_room_for_matrices_a_vote_weighs_its_log_odds(monkeypatch):
    monkeypatch.setattr(_voters, "_LARGEST_MATRICES", 0)
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 5000)
    skills = np.array([0.9, 0.7, 0.7, 0.5])
    votes = votes_of("voters", np.stack([answers(truth, each, random) for each in skills], 1), 4)
    weights = Voters.start(votes, None).weights[:16:4]
    np.testing.assert_allclose(weights, np.log(3 * skills / (1 - skills)), atol=0.2)


def test_a_rule_that_seldom_abstains_weighs_less():
    matrix = np.c_[np.zeros(98, int), np.where(np.arange(98) < 9, 1, -1)]
    votes = votes_of("rules", matrix, 2)
    log_likelihood = Rules.start(votes, None).log_likelihood(votes)
    np.testing.assert_allclose(log_likelihood[0], -np.log([0.99, 0.1]))


def test_alpha_is_that_of_krippendorffs_own_example():
    # Four observers and twelve units, from "Computing Krippendorff's Alpha-Reliability" (2011).
    observers = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, 0, 0, 0],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, 0, 3],
        [0, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 0],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, 0],
    ]
    counts = counts_of(np.transpose(observers) - 1, 5)
    assert krippendorff_alpha(counts) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(np.eye(3)) is None


@pytest.mark.parametrize(("distinct", "copies"), [(6, 1), (3, 2), (1, 6)])
def test_copies_of_a_voter_are_worth_one(distinct, copies):
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 20_000)
    matrix = np.stack([answers(truth, 0.7, random) for _ in range(distinct)] * copies, 1)
    worth = panel_worth(counts_of(matrix, 4), truth, np.ones(len(truth)))
    assert worth == pytest.approx((6, distinct), rel=0.05)


def test_the_votes_weight_gives_the_confidence_that_the_regression_expects():
    random = np.random.default_rng(0)
    matrix = np.stack([answers(np.zeros(500, int), 0.7, random) for _ in range(5)], 1)
    coefficients = {"intercept": np.pi / 3, "backing": 0, "log_votes": 0, "turnout": 0}
    tempering = Tempering.shipped()._replace(coefficients=coefficients)
    scores = counts_of(matrix, 4)
    weight = tempering.weight(votes_of("voters", matrix, 4), scores)
    assert softmax(weight * scores).max(1).mean() == pytest.approx(0.75)  # sin² 60°


def test_without_margins_the_range_is_the_scatter_of_a_sample():
    exact = scipy.stats.binom(1000, 0.8).interval(0.954)
    np.testing.assert_allclose(Margins(0, 0).around(0.8, 1000), np.divide(exact, 1000), atol=2e-3)
