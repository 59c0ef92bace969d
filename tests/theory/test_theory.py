import itertools

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit

from pljax import InputError, losses, processes, theory
from tests.processes import enumeration
from tests.processes.enumeration import PROCESSES, SETS, K

# The simplex, finely: the risks are minimised by exhaustion.
GRID = (
    np.array([(*p, 30 - sum(p)) for p in itertools.product(range(31), repeat=3) if sum(p) <= 30])
    / 30
)
TERMS = {
    "mae": 2 - 2 * GRID,
    "mse": 1 - 2 * GRID + (GRID**2).sum(1, keepdims=True),
    "rce": 4 * (1 - GRID),
    "gce": (1 - GRID**0.7) / 0.7,
    "pce": np.where(GRID <= 0.1, -10 * GRID + np.log(10) + 1, -np.log(GRID.clip(0.1))),
}


def gaps(table, loss, posteriors):
    """The two sides of the bounds, for equally likely inputs with these class posteriors."""
    supervised = posteriors @ TERMS[loss].T
    partial = posteriors @ table @ (SETS / SETS.sum(1, keepdims=True)) @ TERMS[loss].T
    inputs = np.arange(len(posteriors))
    return (
        (partial[inputs, supervised.argmin(1)] - partial.min(1)).mean(),
        (supervised[inputs, partial.argmin(1)] - supervised.min(1)).mean(),
    )


@pytest.mark.parametrize("name", PROCESSES)
def test_matrices_match_enumeration(name):
    process, table = PROCESSES[name]
    weights = table @ (SETS / SETS.sum(1, keepdims=True))
    np.testing.assert_allclose(theory.weight_matrix(process), weights, atol=1e-11)
    np.testing.assert_allclose(theory.inclusion_matrix(process), table @ SETS, atol=1e-11)


@pytest.mark.parametrize(
    ("case", "figures"),
    [
        (1, (0.200000, 0.088889, 5.491194, 0)),
        (2, (0.651322, 0.038742, 1.9, 0)),
        (3, (0.467548, 0.059161, 1.9, 0.27)),
        (4, (0.455925, 0.060453, 3.76, 0.30)),
    ],
)
def test_the_four_cases(case, figures):
    process = processes.case(case, num_classes=10)
    weights, inclusion = theory.weight_matrix(process)[0], theory.inclusion_matrix(process)[0]
    np.testing.assert_allclose(
        [*weights[:2], inclusion.sum(), 1 - inclusion[0]], figures, atol=1e-6
    )


def test_many_classes():
    weights = theory.weight_matrix(processes.case(2, num_classes=1000))
    assert weights[0, 0] == pytest.approx((1 - 0.9**1000) / (1000 * 0.1))  # E[1 / (1 + binomial)]
    rates = np.random.default_rng(0).uniform(0, 0.9, (100, 100))
    sizes = np.ones(1)
    for rate in rates[0, 1:]:
        sizes = np.convolve(sizes, [1 - rate, rate])
    general = theory.weight_matrix(processes.flipping(rates))
    assert general[0, 0] == pytest.approx(sizes @ (1 / np.arange(1, 101)))
    np.testing.assert_allclose(general.sum(1), 1)


@pytest.mark.parametrize("loss", TERMS)
def test_every_bound_holds_at_the_exact_minimisers(loss):
    random, checked = np.random.default_rng(1), set()
    for (process, table), _ in itertools.product(PROCESSES.values(), range(5)):
        verdict = theory.certify(process, loss)
        if verdict.robust:
            posteriors = np.eye(K) if verdict.needs_separability else random.dirichlet([0.5] * K, 6)
            partial, excess = gaps(table, loss, posteriors)
            assert partial <= verdict.partial_risk_bound + 1e-9
            if verdict.excess_risk_bound is not None:
                assert excess <= verdict.excess_risk_bound + 1e-9
            checked.add(verdict.needs_separability)
    assert checked == {False, True}


def test_certificates_give_the_papers_formulas():
    verdict = theory.certify(processes.case(2, num_classes=10), "gce", q=0.5)
    spread = (10**0.5 - 1) / 0.5
    assert verdict.partial_risk_bound == pytest.approx(0.038742 * spread, rel=1e-4)
    assert verdict.excess_risk_bound == pytest.approx(0.038742 * spread / 0.612580, rel=1e-4)
    uneven = processes.neighbour(1, num_classes=10)  # W is 0.75 on the diagonal, 0.25 beside it
    verdict = theory.certify(uneven, "mse")
    assert verdict.needs_separability and verdict.excess_risk_bound is None
    assert (verdict.margin, verdict.partial_risk_bound) == pytest.approx((0.5, 0.75 * 9))
    assert theory.certify(uneven, "mae").excess_risk_bound == 0
    verdict = theory.certify(uneven, "cce")
    assert verdict.dominated and not verdict.robust and verdict.partial_risk_bound is None


@pytest.mark.parametrize("noise", [processes.ambiguous_noise, processes.noisy_ambiguity])
def test_mae_finds_the_supervised_minimiser_up_to_the_breaking_point(noise):
    clean, table = processes.flipping(0.2, num_classes=K), enumeration.flipping(0.2)
    point = theory.breaking_point(lambda rate: noise(clean, rate))
    posteriors = np.random.default_rng(2).dirichlet([0.5] * K, 20)

    def excess(rate):
        if noise is processes.ambiguous_noise:
            return gaps(enumeration.symmetric(rate) @ table, "mae", posteriors)[1]
        return gaps(enumeration.complemented(table, rate), "mae", posteriors)[1]

    assert excess(point - 0.01) == 0 and excess(point + 0.01) > 0.5
    assert not theory.certify(noise(clean, point), "mae").dominated


def test_breaking_points():
    def point(noise, rate):
        clean = processes.flipping(rate, num_classes=10)
        return theory.breaking_point(lambda gamma: noise(clean, gamma))

    points = [point(processes.noisy_ambiguity, rate) for rate in (0.1, 0.3, 0.5, 0.7, 0.9)]
    np.testing.assert_allclose(points, [0.8465, 0.6913, 0.5, 0.3087, 0.1535], atol=5e-5)
    assert point(processes.ambiguous_noise, 0.1) == pytest.approx(0.9)
    arbitrary = theory.breaking_point(lambda g: processes.arbitrary_sampling(g, num_classes=10))
    assert arbitrary == pytest.approx(0.5)


@pytest.mark.parametrize("psi", ["sigmoid", "hinge", "cross_entropy"])
def test_the_lw_risk_identity(psi):
    process, table = PROCESSES["flipping matrix"]
    logits, weights = np.random.default_rng(3).random((2, K))
    tiled = np.tile(logits, (len(SETS), 1)), SETS, np.tile(weights, (len(SETS), 1))
    expected = table @ np.asarray(losses.leveraged_weighted(*tiled, beta=1.7, psi=psi))
    ours = theory.leveraged_supervised_loss(process, logits, weights, beta=1.7, psi=psi)
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_lw_finds_the_bayes_class_above_the_threshold_for_beta():
    process, table = PROCESSES["flipping matrix"]

    def rising(posterior, beta):
        def risk(score, z):
            return posterior @ table @ np.where(SETS[:, z], expit(-score), beta * expit(score))

        return [minimize_scalar(risk, bounds=(-9, 9), args=(z,)).x > 0 for z in range(K)]

    threshold = theory.smallest_beta(process)
    np.testing.assert_array_equal([rising(row, 1.02 * threshold) for row in np.eye(K)], np.eye(K))
    assert np.sum([rising(row, 0.98 * threshold) for row in np.eye(K)]) > K
    # Without separable classes, a score rises where P(z ∈ S | x) passes β / (1 + β).
    for posterior in np.random.default_rng(4).dirichlet([0.5] * K, 5):
        np.testing.assert_array_equal(rising(posterior, 1.5), posterior @ table @ SETS > 0.6)


def test_refusals():
    with pytest.raises(InputError, match="Did you mean 'gce'"):
        theory.certify(processes.case(1, num_classes=3), "gcee")
    with pytest.raises(InputError, match="parameter of mae"):
        theory.certify(processes.case(1, num_classes=3), "mae", q=0.5)
