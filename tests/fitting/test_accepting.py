"""What `fit` and `predict` accept, and what the verdict says about it."""

import re

import numpy as np
import pandas as pd
import pytest

import pljax
from pljax import InputError
from pljax.errors import InputWarning
from tests.simulated import NAMES, answered, graded_panel, insects, raters, with_gold

PANEL, TRUTH = graded_panel()


def with_sample(frame, truth, count, **options):
    table = with_gold(frame, np.asarray(truth), count)
    return pljax.fit(table, verified="gold", random_checks=True, **options)


@pytest.fixture(scope="module")
def fitted():
    return with_sample(PANEL, TRUTH, 300, accept=0.9)


def test_without_random_checks_only_the_checked_rows_are_accepted():
    fitted = pljax.fit(with_gold(PANEL, TRUTH, 300), verified="gold", accept=0.9)
    assert fitted.labels.accepted.tolist() == [1] * 300 + [0] * 1200
    assert fitted.summary["accepted_rows"] == 300 and fitted.summary["checks_needed"] > 0
    assert not fitted.predict(PANEL).accepted.any()
    assert fitted.classes.precision.isna().all() and fitted.classes.rows.sum() == 1500


def test_the_accepted_labels_keep_the_promise_which_all_labels_would_break(fitted):
    labels = fitted.labels[300:]
    right = labels.label == TRUTH.to_numpy()[300:]
    accepted = labels.accepted == 1
    assert right[accepted].mean() >= 0.9 > right.mean() and accepted.mean() > 0.6
    assert labels.probability[accepted].min() > labels.probability[~accepted].max()
    assert fitted.summary["accepted_rows"] == 300 + accepted.sum()


def test_a_class_has_intervals_that_hold():
    held = []
    for seed in range(8):
        frame, truth = graded_panel(seed=seed)
        fitted = with_sample(frame, truth, 200)
        hits = pd.crosstab(fitted.labels.label, truth.to_numpy())
        classes = fitted.classes.set_index("class")
        actual = {
            "share": hits.sum(axis=0) / 1500,
            "precision": np.diag(hits) / hits.sum(axis=1),
            "recall": np.diag(hits) / hits.sum(axis=0),
        }
        held += [x.between(classes[f"{n}_low"], classes[f"{n}_high"]) for n, x in actual.items()]
        assert (classes.share_high - classes.share_low).max() < 0.1
    assert np.mean(held) > 0.88


def test_votes_that_are_too_weak_are_called_so():
    fitted = with_sample(raters(TRUTH.to_numpy(), [0.4] * 3), TRUTH, 200)
    assert fitted.summary["checks_needed"] is None and "too weak" in repr(fitted)
    assert (fitted.to_check.reason == "random").sum() == 100  # they narrow the interval


def test_random_rows_end_once_they_have_nothing_to_add():
    fitted = with_sample(raters(TRUTH.to_numpy(), [0.99] * 5), TRUTH, 300)
    assert fitted.labels.accepted.all() and fitted.summary["checks_needed"] == 0
    assert fitted.to_check.empty and "No row is left to check" in repr(fitted)


def test_a_rare_class_is_sampled_measured_and_named(tmp_path):
    random = np.random.default_rng(0)
    truth = pd.Series(np.where(random.random(4000) < 0.05, "spam", "ham"), map(str, range(1, 4001)))
    seen = (truth == "spam").to_numpy() & (random.random(4000) < 0.4)
    votes = np.where(seen[:, None] ^ (random.random((4000, 3)) < 0.02), "spam", "ham")
    frame = pd.DataFrame(votes).add_prefix("model_")
    first = pljax.fit(frame, out=tmp_path, checks=300, accept=0.9)
    rows = answered(first.to_check, truth)[:300]
    assert (first.labels.set_index("id").label[rows.id] == "spam").sum() > 15  # of 6 by chance

    fitted = pljax.fit(frame, out=tmp_path, verified=rows, accept=0.9)
    spam = fitted.classes.set_index("class").loc["spam"]
    recall = (fitted.labels.label.to_numpy() == "spam")[truth == "spam"].mean()
    assert spam.recall_low <= recall <= spam.recall_high
    assert "of the rows that belong to 'spam' have that label" in repr(fitted)
    accuracy = (frame.model_0 == truth.to_numpy()).mean()
    voter = fitted.voters.set_index("voter").loc["model_0"]
    assert voter.accuracy_low <= accuracy <= voter.accuracy_high


def test_the_miss_rate_is_not_swayed_by_the_rows_that_were_favoured(tmp_path):
    frame, truth = insects(3000, 0.0)
    truth = np.where(np.arange(3000) < 60, truth, NAMES[np.arange(3000) % 3])
    frame["candidates"] = np.where(np.arange(3000) < 60, "wasp", truth)
    first = pljax.fit(frame, out=tmp_path, checks=300, loss="logistic")
    rows = first.to_check[:300].assign(verified=lambda rows: truth[rows.id.astype(int) - 1])
    assert (rows.id.astype(int) <= 60).mean() > 0.05
    classes = [*NAMES, "wasp"]
    fitted = pljax.fit(frame, out=tmp_path, verified=rows, loss="logistic", classes=classes)
    assert fitted.summary["noise_rate"] == pytest.approx(0.02, abs=0.012)


def test_nothing_unmeasured_is_bold():
    pages = [each._repr_html_() for each in (pljax.fit(PANEL), with_sample(PANEL, TRUTH, 100))]
    assert [len(re.findall("&lt;strong", page)) for page in pages] == [0, 2]
    assert re.search(r"Votes: \w+ \(2\), \w+ \([12]\)", pages[0])


@pytest.mark.parametrize("flags", [{"accept": 95}, {"accept": 1}, {"checks": -1}, {"checks": 0.5}])
def test_a_goal_that_cannot_be_is_refused(flags):
    with pytest.raises(InputError, match=f"--{next(iter(flags))} must be"):
        pljax.fit(PANEL, **flags)


@pytest.mark.filterwarnings("error")
def test_new_rows_like_the_checked_ones_are_accepted_on_their_evidence(fitted):
    new, truth = graded_panel(2000, seed=1)
    predicted = fitted.predict(new)
    accepted = predicted.accepted == 1
    assert (predicted.resolved_label == truth.to_numpy())[accepted].mean() >= 0.9
    assert accepted.mean() > 0.6 and fitted.predict(new[:3]).accepted.equals(predicted.accepted[:3])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda new: new.rename(columns={"rater_0": "anna"}), "names of the voters .anna"),
        (lambda new: new.assign(rater_3=new.rater_3[::-1].to_numpy()), "votes of 'rater_3'"),
        (lambda new: new[new.rater_0 == "ant"], "shares of the labels"),
    ],
    ids=["renamed", "scrambled", "one class"],
)
@pytest.mark.filterwarnings("ignore:.*It lacks")
def test_new_rows_that_differ_are_not_accepted(fitted, change, words):
    with pytest.warns(InputWarning, match=words):
        assert not fitted.predict(change(graded_panel(300, seed=1)[0])).accepted.any()


def test_a_new_crowd_is_not_accepted_on_the_old_ones_evidence():
    def long(frame):
        return frame.melt("id", var_name="worker", value_name="label")

    checks = pd.DataFrame({"id": TRUTH.index, "verified": TRUTH.to_numpy()})[:300]
    fitted = pljax.fit(long(PANEL), verified=checks, random_checks=True, accept=0.9)
    new = long(graded_panel(200, seed=1)[0])
    assert fitted.predict(new).accepted.any()
    with pytest.warns(InputWarning, match="who votes"):
        assert not fitted.predict(new.assign(worker=new.worker + "b")).accepted.any()


def test_labels_from_features_alone_are_accepted_unless_the_features_differ(tmp_path):
    def table(rows, seed):
        frame, truth = insects(rows, 2.5, seed=seed)
        return frame.assign(place=np.where(np.arange(rows) % 2, "north", "south")), truth

    with_sample(*table(1500, 0), 400, accept=0.9, loss="logistic", out=tmp_path)
    fitted = pljax.load(tmp_path)
    new, truth = table(2000, 1)
    new = new.drop(columns="candidates")
    predicted = fitted.predict(new)
    accepted = predicted.accepted == 1
    assert (predicted.label == truth)[accepted].mean() >= 0.9 and 0.5 < accepted.mean() < 1
    for changed, words in ((new.assign(place="N"), "'place'"), (new.assign(a=new.a + 1), "'a'")):
        with pytest.warns(InputWarning, match=words):
            assert not fitted.predict(changed).accepted.any()


def test_errors_that_were_corrected_before_the_sample_count_against_new_rows(tmp_path):
    table = raters(TRUTH.to_numpy(), [0.7] * 3).assign(id=PANEL.id)
    wrong = pljax.fit(table).labels.label != TRUTH.to_numpy()
    corrections = pd.DataFrame({"id": table.id, "verified": TRUTH.to_numpy()})[wrong]
    first = pljax.fit(table, verified=corrections, checks=300, out=tmp_path)
    fitted = pljax.fit(table, verified=answered(first.to_check, TRUTH), out=tmp_path)
    assert fitted.labels.accepted.mean() > 0.9
    predicted = fitted.predict(raters(TRUTH.to_numpy(), [0.7] * 3, seed=1))
    right = (predicted.resolved_label == TRUTH.to_numpy())[predicted.accepted == 1]
    assert right.sum() >= 0.95 * len(right)


def test_a_careless_checker_is_pointed_out(fitted):
    assert "careless" in repr(with_sample(PANEL, np.full(1500, "ant"), 40))
    assert "careless" not in repr(fitted)
