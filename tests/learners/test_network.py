import jax
import numpy as np
import pytest

from pljax import losses
from pljax.features import Inputs
from pljax.learners import NetworkSettings, TrainingSet
from pljax.learners._graded import within_set_loss


def test_with_cc_the_graded_loss_is_the_marginal_likelihood():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20, 5)).astype("f")
    candidates = (random.random((20, 5)) < 0.5) | (np.arange(5) == 0)
    likelihood = random.uniform(0.1, 1, (20, 5)).astype("f")
    total = losses.cc(logits, candidates) + within_set_loss(logits, candidates, np.log(likelihood))
    exact = -np.log((jax.nn.softmax(logits) * likelihood * candidates).sum(1))
    np.testing.assert_allclose(total, exact, rtol=1e-5)


@pytest.mark.parametrize("method", ["cc", "proden", "noise-aware"])
def test_a_network_learns_from_evidence_that_rules_no_class_out(method):
    labels = np.arange(300) % 3
    table = np.random.default_rng(0).normal(4 * np.eye(3)[labels])
    inputs = Inputs(table, np.zeros(3, int))
    training = TrainingSet(inputs, 2 * np.eye(3)[labels], np.ones(300), seed=0)
    model = NetworkSettings(method, "linear", epochs=15).fit(training)
    assert (model.logits(inputs)[0].argmax(1) == labels).mean() > 0.95
