"""What every entry of the registry must do. A new kind needs only its sample in `ANNOTATIONS`."""

import numpy as np
import pytest

from pljax.annotators import SOURCES, Belief, Tempering
from pljax.pooling import softmax
from pljax.tables import Annotations, Checks
from tests.helpers import flipped
from tests.simulated import NAMES, answers, votes_of

RANDOM = np.random.default_rng(0)
ROWS = 300
TRUTH = RANDOM.integers(0, 4, ROWS)
SPOKEN = np.arange(ROWS) >= 10
MATRIX = np.where(SPOKEN[:, None], np.stack([answers(TRUTH, 0.8, RANDOM) for _ in range(4)], 1), -1)
ANNOTATIONS = {
    "sets": Annotations("sets", list(NAMES), flipped(TRUTH, classes=4) & SPOKEN[:, None]),
    "voters": votes_of("voters", MATRIX, 4),
    "rules": votes_of("rules", np.where(np.arange(4) == MATRIX, MATRIX, -1), 4),
    "counts": Annotations.of_counts(list(NAMES), (MATRIX[..., None] == np.arange(4)).sum(1)),
}
ANNOTATIONS["shares"] = Annotations.of_counts(
    list(NAMES), (MATRIX[..., None] == np.arange(4)).mean(1)
)
LOGITS = RANDOM.normal(2 * np.eye(4)[TRUTH])
BELIEF = Belief(LOGITS, SPOKEN, np.zeros((ROWS, 4)))
pytestmark = pytest.mark.parametrize("kind", SOURCES)


def fitted(kind):
    annotations = ANNOTATIONS[kind]
    source = SOURCES[kind].start(annotations, None)
    return source.update(annotations, BELIEF, Checks.none(ROWS)), annotations


def test_the_likelihood_favours_the_truth_and_is_flat_where_the_source_is_silent(kind):
    source, annotations = fitted(kind)
    log_likelihood = source.log_likelihood(annotations)
    assert np.isfinite(log_likelihood).all()
    assert softmax(log_likelihood)[np.arange(ROWS), TRUTH][SPOKEN].mean() > 0.6
    assert not np.ptp(log_likelihood[~SPOKEN], axis=1).any()
    assert not source.opinions(annotations, LOGITS).scores[:, ~SPOKEN].any()


def test_it_holds_no_rows_and_treats_each_row_alone(kind):
    source, annotations = fitted(kind)
    assert all(ROWS not in array.shape for array in source.to_arrays().values())
    rows = np.array([40, 3, 17])
    whole = source.opinions(annotations, LOGITS)
    part = source.opinions(annotations.take(rows), LOGITS[rows])
    np.testing.assert_allclose(part.scores, whole.scores[:, rows])
    np.testing.assert_array_equal(part.ballots.toarray(), whole.ballots.toarray()[rows])


def test_an_update_leaves_the_old_model_as_it_was(kind):
    annotations = ANNOTATIONS[kind]
    source = SOURCES[kind].start(annotations, None)
    before = source.log_likelihood(annotations)
    source.update(annotations, BELIEF, Checks.none(ROWS))
    np.testing.assert_array_equal(source.log_likelihood(annotations), before)


def test_it_is_stored_whole_without_a_pickle(kind, tmp_path):
    source, annotations = fitted(kind)
    np.savez(tmp_path / "source.npz", allow_pickle=False, **source.to_arrays())
    restored = SOURCES[kind].from_arrays(dict(np.load(tmp_path / "source.npz")))
    np.testing.assert_array_equal(
        restored.opinions(annotations, LOGITS).scores, source.opinions(annotations, LOGITS).scores
    )


@pytest.mark.parametrize("informative", [False, True])
def test_its_trusted_opinions_beat_the_features_alone(kind, informative):
    source, annotations = fitted(kind)
    trust = source.trust(annotations, np.zeros(4), informative, Tempering.shipped())
    scores = np.tensordot(trust.weights, source.opinions(annotations, LOGITS).scores, 1)
    spoken = annotations.candidates.any(1)
    assert (scores.argmax(1) == TRUTH)[spoken].mean() > (LOGITS.argmax(1) == TRUTH)[spoken].mean()


def test_its_account_names_its_voters_and_how_often_it_misses(kind):
    source, annotations = fitted(kind)
    checks = Checks(TRUTH, np.ones(ROWS, bool), np.zeros(ROWS, bool), np.ones(ROWS))
    account = source.account(annotations, np.eye(4)[TRUTH], checks)
    assert [each.voter for each in account.voters] == annotations.voters
    missed = ~annotations.candidates[np.arange(ROWS), TRUTH][annotations.candidates.any(1)]
    assert account.figures["noise_rate"] == pytest.approx(missed.mean())
