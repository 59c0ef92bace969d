"""Votes, rules and several sources in one fit, without checks."""

import numpy as np
import pandas as pd
import pytest

import pljax
from pljax import PartialLabelClassifier
from pljax.errors import InputWarning
from tests.helpers import real_data
from tests.simulated import NAMES, answers, echo_chamber, insects, raters, with_gold

pytestmark = pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
FRAME, TRUTH = insects(400, 1.5)
FEATURES = FRAME[[*"abcd"]]
RATERS = raters(TRUTH, [0.75, 0.7, 0.6])
RULES = raters(TRUTH, [0.8] * 4, seed=1).set_axis([f"lf_{name}" for name in NAMES], axis=1)
RULES = RULES.where(RULES == NAMES, "abstain")
COUNTS = pd.DataFrame({f"votes_{name}": (name == RATERS).sum(axis=1) for name in NAMES})
TABLES = {
    "sets": FRAME,
    "sets on categories": FEATURES.round().astype(str).add("x").join(FRAME.candidates),
    "raters": RATERS,
    "raters with features": RATERS.join(FEATURES),
    "rules": RULES.join(FEATURES),
    "counts": COUNTS,
    "all": FRAME.join(RATERS).join(RULES),
}


def accuracy(table):
    return (pljax.fit(table).labels.label == TRUTH).mean()


def real_votes(name, features=False):
    """The votes, and for each item its truth and the fair chance that its majority is right."""
    folder = real_data(f"annotations/{name}")
    votes = pd.read_csv(folder / "votes.csv", dtype=str)
    truth = pd.read_csv(folder / "truth.csv", dtype=str).set_index("item").label
    counts = pd.crosstab(votes["item"], votes.label)
    leaders = counts.eq(counts.max(axis=1), axis=0)
    shares = leaders.div(leaders.sum(axis=1), axis=0).stack()
    majority = shares.reindex(list(truth[counts.index].items()), fill_value=0).mean()
    if features:
        votes = votes.merge(pd.read_csv(folder / "items.csv", dtype=str), on="item")
    return votes, truth, majority


def test_voters_who_repeat_each_other_are_not_believed_for_it():
    fitted = pljax.fit(echo_chamber()[0])
    low, high = fitted.summary["expected_accuracy_range"]
    expected = fitted.summary["expected_resolved_accuracy"]
    assert expected == pytest.approx(fitted.labels.probability.mean(), abs=1e-5)
    assert low < expected < 0.9 and expected < high
    assert f"{expected:.0%}" not in repr(fitted) and "not measured" in repr(fitted)


def test_a_lone_vote_is_not_unanimous():
    frame = raters(TRUTH, [0.7]).assign(id=range(400), worker=np.arange(400) % 20)
    fitted = pljax.fit(frame, candidates="rater_0", voter="worker", id="id", features=[])
    low, high = fitted.summary["expected_accuracy_range"]
    assert low < 0.65 and high < 0.97


def test_the_same_votes_as_two_sources_are_no_surer():
    panel = raters(TRUTH, [0.6] * 8)
    split = panel.rename(columns={f"rater_{j}": f"lf_{j}" for j in range(4)})
    one, two = (pljax.fit(each).summary["expected_resolved_accuracy"] for each in (panel, split))
    assert two < one + 0.02


def test_sets_that_conflict_with_sure_voters_stand_until_checks_decide():
    sets = insects(400, noise=0.16)[0].candidates
    table = raters(TRUTH, [0.95] * 5).assign(candidates=sets)
    plain = pljax.fit(table)
    assert "contradict" in repr(plain) and plain.summary["labels_outside_their_set"] == 0
    low, high = plain.summary["expected_accuracy_range"]
    assert low < (plain.labels.label == TRUTH).mean() < high

    fitted = pljax.fit(with_gold(table, TRUTH, 100), verified="gold", random_checks=True)
    assert (fitted.labels.label == TRUTH).mean() > 0.97
    outside = [label not in each for label, each in zip(fitted.labels.label, sets, strict=True)]
    assert fitted.summary["labels_outside_their_set"] == sum(outside[100:])


def test_independent_voters_are_worth_as_many():
    summary = pljax.fit(raters(TRUTH, [0.7] * 7)).summary
    assert 6.5 < summary["independent_voters"] <= summary["votes_per_row"] == pytest.approx(7)


def test_the_expected_mistakes_between_two_classes_are_those_of_the_probabilities():
    fitted = pljax.fit(RATERS.replace({"fly": "ant", "moth": "bee"}))
    mistakes = round((1 - fitted.labels.probability).sum())
    assert f"About {mistakes} labels" in fitted._repr_html_()


def test_a_row_of_counts_does_not_depend_on_its_neighbours():
    table = COUNTS * 10
    table.iloc[0] = [40, 30, 20, 10]  # alone, it would pass for percentages
    fitted = pljax.fit(table)
    assert fitted.predict(table[:1]).resolved_probability[0] == fitted.labels.probability[0]


def test_predict_says_which_voters_it_lacks():
    fitted = pljax.fit(RATERS)
    with pytest.warns(InputWarning, match="lacks rater_0"):
        fitted.predict(RATERS.rename(columns={"rater_0": "rater_9"}))
    with pytest.raises(pljax.InputError, match="needs the votes' columns"):
        fitted.predict(RATERS.add_prefix("new_"))


def test_a_rare_class_is_not_inflated():
    random = np.random.default_rng(0)
    labels = (random.random(2000) < 0.05).astype(int)
    votes = np.stack([answers(labels, 0.9, random, classes=2) for _ in range(3)], 1)
    fitted = pljax.fit(pd.DataFrame(NAMES[votes]).add_prefix("rater_"))
    assert (fitted.labels.label == NAMES[labels]).mean() >= ((votes.sum(1) > 1) == labels).mean()


def test_voters_are_judged_with_and_without_features():
    random = np.random.default_rng(0)
    wide = raters(TRUTH, [0.9, 0.85, 0.8, 0.7, 0.7, 0.6, 0.5, 0.25])
    wide = wide.where(random.permuted(np.tile(np.arange(400) < 200, (8, 1)), axis=1).T)
    votes = wide.stack().dropna().rename_axis(["id", "worker"]).reset_index(name="label")
    real = (votes.label == TRUTH[votes.id]).groupby(votes.worker).mean()
    modes = votes.groupby("id").label.agg(lambda labels: labels.mode()[0])
    for table in (votes, votes.join(FEATURES, on="id")):
        fitted = pljax.fit(table)
        found = fitted.voters.set_index("voter")
        assert (found.agreement - real).abs().max() < 0.06 and (found.votes == 200).all()
        assert found.index[found.guesses == 1].tolist() == ["rater_7"]
        right = fitted.labels.label == TRUTH[fitted.labels.id.astype(int)]
        assert right.mean() > (modes == TRUTH[modes.index]).mean() + 0.03
    newcomer = table[table.worker == "rater_0"].assign(worker="someone new")
    predicted = fitted.predict(newcomer)
    assert (predicted.resolved_label == newcomer.label.to_numpy()).mean() > 0.8


def test_labels_changed_without_a_voter_are_those_that_predict_changes():
    table = RATERS.join(RULES)
    fitted = pljax.fit(table)
    changed = fitted.voters.set_index("voter").labels_changed_without
    assert len(changed) == 7 and changed.min() > 0
    for voter, count in changed.items():
        without = fitted.predict(table.drop(columns=voter)).resolved_label
        assert count == (without != fitted.labels.label).sum()


def test_sources_that_meet_beat_each_one_alone():
    fitted = pljax.fit(TABLES["all"])
    assert fitted.summary["layout"] == "sets+raters+rules" and len(fitted.voters) == 7
    together = (fitted.labels.label == TRUTH).mean()
    alone = [accuracy(TABLES[name]) for name in ("sets", "raters with features", "rules")]
    assert together > max(alone) + 0.02
    assert all(
        label in each for label, each in zip(fitted.labels.label, FRAME.candidates, strict=True)
    )


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("checks", [0, 100])
def test_predict_resolves_the_fits_own_rows_as_the_fit_did(name, checks, tmp_path):
    table = with_gold(TABLES[name], TRUTH, checks)
    options = {"verified": "gold", "random_checks": True} if checks else {}
    labels = pljax.fit(table, out=tmp_path, **options).labels[checks:]
    predicted = pljax.load(tmp_path).predict(TABLES[name][checks:][::-1])[::-1]
    assert predicted.resolved_label.tolist() == labels.label.tolist()
    np.testing.assert_allclose(predicted.resolved_probability, labels.probability, atol=2e-6)


def test_new_votes_are_calibrated_by_the_checks():
    fitted = pljax.fit(with_gold(*echo_chamber(), 300), verified="gold", random_checks=True)
    panel, truth = echo_chamber(seed=1)
    predicted = fitted.predict(panel)
    right = (predicted.resolved_label == truth).mean()
    assert predicted.resolved_probability.mean() == pytest.approx(right, abs=0.04)


def test_the_estimator_is_the_same_fit():
    model = PartialLabelClassifier(random_state=3).fit(FEATURES, FRAME.candidates)
    fitted = pljax.fit(FRAME, seed=3)
    np.testing.assert_allclose(
        model.label_distributions_.max(1), fitted.labels.probability, atol=1e-5
    )
    predicted = fitted.predict(FEATURES)
    np.testing.assert_allclose(
        model.predict_proba(FEATURES).max(1), predicted.probability, atol=1e-5
    )


def test_without_features_a_rules_label_is_always_one_of_their_majority():
    random = np.random.default_rng(0)
    votes = np.where(random.random((500, 9)) < np.linspace(0.05, 0.9, 9), np.arange(9) % 3, -1)
    votes = votes[(votes >= 0).any(1)]
    labels = pljax.fit(pd.DataFrame(votes).add_prefix("lf_")).labels.label.astype(int)
    counts = (votes[..., None] == np.arange(3)).sum(1)
    assert (counts[np.arange(len(votes)), labels] == counts.max(1)).all()


@pytest.mark.parametrize(
    ("name", "features"), [("basketball", False), ("spouse", False), ("agnews", True)]
)
def test_real_rules_are_not_under_their_majority(name, features):
    votes, truth, majority = real_votes(name, features)
    labels = pljax.fit(votes, seed=1).labels
    assert (labels.label == labels.id.map(truth)).mean() >= majority


@pytest.mark.parametrize("name", ["css-politeness", "vision-stylized", "rte"])
def test_the_range_holds_on_real_votes(name):
    votes, truth, _ = real_votes(name)
    fitted = pljax.fit(votes)
    low, high = fitted.summary["expected_accuracy_range"]
    assert low < (fitted.labels.label == fitted.labels.id.map(truth)).mean() <= high < low + 0.5
