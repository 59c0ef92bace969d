"""What checked rows teach, and what they measure."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import pljax
from pljax import InputError
from tests.helpers import assert_refused
from tests.simulated import NAMES, echo_chamber, insects, raters, with_gold

pytestmark = pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
PANEL, TRUTH = echo_chamber()


def right(fitted, truth=TRUTH):
    return (fitted.labels.label == truth).to_numpy()


def test_the_checking_loop(cli, tmp_path):
    frame, truth = insects(400, 1.5)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    out = tmp_path / "out"
    command = ("fit", tmp_path / "rows.csv", "--loss logistic --out", out)
    cli(*command)
    first = pljax.load(out).labels
    check = pd.read_csv(out / "to-check.csv")
    assert check.reason.value_counts().to_dict() == {"random": 100, "unsure": 50}
    assert check.columns.tolist() == [
        "id",
        "reason",
        *frame.columns,
        "draw",
        "fingerprint",
        "verified",
    ]
    assert check.candidates.isna().tolist() == [True] * 100 + [False] * 50
    assert first.probability[check.id[100:] - 1].mean() < first.probability.mean() - 0.2
    check.assign(verified=truth[check.id - 1]).to_csv(out / "to-check.csv", index=False, sep=";")

    assert cli(*command, "--verified", out / "to-check.csv").status == 0
    fitted = pljax.load(out)
    assert right(fitted, truth)[check.id - 1].all()
    assert not set(fitted.to_check.id.astype(int)) & set(check.id)
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low < right(fitted, truth).mean() < high < low + 0.15
    fresh, labels = insects(2000, 1.5, seed=1)
    sets = fitted.predict(fresh, sets=0.9).set
    covered = [label in each for label, each in zip(labels, sets, strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)
    assert len(pd.read_csv(out / "verified.csv")) == 150
    assert (out / "to-check-edited-1.csv").exists()


@pytest.mark.parametrize("random_checks", [False, True])
def test_checks_decide_whom_to_trust(random_checks):
    plain = pljax.fit(PANEL)
    assert plain.voters.voter.iloc[0] == "model_good"  # it agrees least
    assert plain.voters.accuracy_low.isna().all()

    fitted = pljax.fit(with_gold(PANEL, TRUTH, 200), verified="gold", random_checks=random_checks)
    assert right(fitted)[200:].mean() > right(plain)[200:].mean() + 0.2
    confidence = fitted.labels.probability[200:].mean()
    assert confidence == pytest.approx(right(fitted)[200:].mean(), abs=0.05)
    assert ("resolved_accuracy_interval" in fitted.summary) == random_checks
    assert "resolved_accuracy" not in fitted.summary

    best = fitted.voters.iloc[-1]
    hits = int((PANEL.model_good == TRUTH)[:200].sum())
    assert (best.voter, best.accuracy, best.checked_votes) == ("model_good", hits / 200, 200)
    exact = scipy.stats.binomtest(hits, 200).proportion_ci()
    assert (best.accuracy_low, best.accuracy_high) == pytest.approx(exact, abs=1e-4)
    assert fitted.summary["independent_voters"] < 2.5


def test_checks_teach_the_bias_between_classes():
    random = np.random.default_rng(0)
    truth = np.where(random.random(1500) < 0.1, "spam", "ham")
    alarms = np.where(truth == "spam", 0.95, 0.45)
    votes = {f"llm_{j}": np.where(random.random(1500) < alarms, "spam", "ham") for j in range(3)}
    frame = pd.DataFrame(votes)
    fitted = pljax.fit(with_gold(frame, truth, 150), verified="gold", random_checks=True)
    assert right(pljax.fit(frame), truth).mean() < 0.75
    assert right(fitted, truth)[150:].mean() > 0.85


def test_random_checks_teach_the_learners():
    frame, truth = insects(600, 4)
    pairs = frame.assign(candidates=np.where(np.isin(truth, NAMES[:2]), "ant|bee", "fly|moth"))
    fitted = pljax.fit(with_gold(pairs, truth, 60), verified="gold", random_checks=True)
    fresh, labels = insects(300, 4, seed=1)
    assert (fitted.predict(fresh).label == labels).mean() > 0.9


def test_checks_outside_their_sets_teach_the_miss_rate():
    frame, truth = insects(600, 0.7, noise=0.1)
    missed = np.array([y not in each for y, each in zip(truth, frame.candidates, strict=True)])
    frame = with_gold(frame, truth, 200)
    fitted = pljax.fit(frame, loss="logistic", verified="gold", random_checks=True)
    assert fitted.summary["noise_rate"] == pytest.approx(missed[:200].mean())
    assert fitted.labels.miss_probability[200:].mean() == pytest.approx(missed.mean(), abs=0.04)
    assert "--miss-rate" not in repr(fitted)


def test_corrections_outside_their_sets_show_that_sets_can_miss():
    frame, truth = insects(400, 0.7, noise=0.05)
    missed = np.array([y not in each for y, each in zip(truth, frame.candidates, strict=True)])
    summary = pljax.fit(with_gold(frame, truth, missed), loss="logistic", verified="gold").summary
    assert summary["verified_atypical_rows"] == missed.sum()
    assert summary["noise_rate"] == pytest.approx(missed.mean())


def test_a_few_checks_do_no_harm():
    frame = raters(TRUTH, [0.8, 0.7, 0.7, 0.6])
    plain = right(pljax.fit(frame))
    for first in range(0, 50, 5):
        checked = np.isin(np.arange(len(TRUTH)), range(first, first + 5))
        fitted = pljax.fit(with_gold(frame, TRUTH, checked), verified="gold", random_checks=True)
        assert right(fitted)[~checked].mean() > plain[~checked].mean() - 0.005


@pytest.mark.parametrize("choice", ["mistakes", "mostly mistakes", "one class", "two classes"])
def test_rows_that_are_no_sample_say_nothing_about_the_others(choice):
    frame = raters(TRUTH, [0.7, 0.7, 0.7])
    plain = pljax.fit(frame)
    number = np.arange(len(TRUTH))
    chosen = {
        "mistakes": ~right(plain),
        "mostly mistakes": np.where(right(plain), number < 60, number < 400),
        "one class": (TRUTH == "ant") & (number < 400),
        "two classes": np.isin(TRUTH, ["ant", "bee"]) & (number < 400),
    }[choice]
    fitted = pljax.fit(with_gold(frame, TRUTH, chosen), verified="gold")
    assert right(fitted)[chosen].all()
    assert right(fitted)[~chosen].mean() > right(plain)[~chosen].mean() - 0.03
    assert fitted.summary["verified_atypical_rows"] == chosen.sum()
    assert "--random-checks" in repr(fitted) and fitted.voters.accuracy_low.isna().all()


def test_the_next_step_works_as_it_is_printed(cli, tmp_path):
    PANEL.to_csv(tmp_path / "a.csv", index=False)
    out = tmp_path / "out"
    flags = ""
    for verified_rows in (0, 150, 300):
        summary = json.loads(cli("fit", tmp_path / "a.csv", flags, "--json --out", out).out)
        assert summary["verified_rows"] == verified_rows
        rows = pd.read_csv(out / "to-check.csv")
        rows.assign(verified=TRUTH[rows.id - 1]).to_csv(out / "to-check.csv", index=False)
        flags = re.search(r"--verified \S*to-check\.csv", summary["verdict"][-1])[0]


def test_no_check_scores_itself():
    """A crowd of guessers, each with a few votes, could be weighed to fit any checks."""
    random = np.random.default_rng(0)
    workers = np.concatenate([random.choice(300, 10, replace=False) for _ in range(600)])
    votes = {
        "item": np.repeat(range(600), 10),
        "worker": workers,
        "label": random.choice(NAMES, 6000),
    }
    checks = pd.DataFrame({"id": range(300), "verified": TRUTH[:300], "reason": "random"})
    low, high = pljax.fit(pd.DataFrame(votes), verified=checks).summary[
        "resolved_accuracy_interval"
    ]
    assert low < 0.5 + 0.5 * 0.25 < high


def test_the_interval_of_the_finished_table_holds():
    held = []
    for seed in range(20):
        frame, truth = echo_chamber(400, seed)
        fitted = pljax.fit(with_gold(frame, truth, 80), verified="gold", random_checks=True)
        low, high = fitted.summary["resolved_accuracy_interval"]
        held.append(low <= right(fitted, truth).mean() <= high < low + 0.25)
    assert sum(held) >= 18


def test_a_measured_truth_leads_and_is_not_offered_for_checking():
    frame = with_gold(PANEL, TRUTH, 450)
    fitted = pljax.fit(frame)
    first = fitted.summary["verdict"][0]
    assert first.startswith(f"{right(fitted)[:450].mean():.0%}") and "--verified gold" in first
    assert len(fitted.to_check) == 150 and fitted.to_check.id.astype(int).min() > 450


@pytest.mark.parametrize("gold_teaches", [False, True])
def test_a_sample_speaks_only_for_the_rows_without_a_truth(gold_teaches):
    frame = raters(TRUTH, [0.95] * 3)
    frame[:500] = raters(TRUTH[:500], [0.25] * 3)
    frame = with_gold(frame, TRUTH, 500)
    sample = pljax.fit(frame).to_check
    sample["verified"] = TRUTH[sample.id.astype(int) - 1]
    fitted = pljax.fit(frame, verified=[sample, "gold"] if gold_teaches else sample)
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low <= right(fitted).mean() <= high and low < 0.999


def test_verified_labels_always_stand():
    frame, _ = insects(200)
    wrong = pd.DataFrame({"id": range(1, 41), "verified": "moth"})
    for checks in (wrong, wrong.assign(reason="random")):
        labels = pljax.fit(frame, loss="logistic", verified=checks).labels[:40]
        assert (labels.label == "moth").all() and (labels.probability == 1).all()
    for change, words in (
        ({"id": "x"}, "is no id"),
        ({"verified": ""}, "No row is verified"),
        ({"reason": "randon"}, "Did you mean 'random'"),
    ):
        with pytest.raises(InputError, match=words):
            pljax.fit(frame, verified=wrong.assign(**change))


def test_a_column_of_checks_is_no_feature_and_no_voter(cli, tmp_path):
    table = with_gold(PANEL, TRUTH, 100).rename(columns={"gold": "model_checked"})
    table.to_csv(tmp_path / "a.csv", index=False)
    command = ("fit", tmp_path / "a.csv", "--json --out", tmp_path / "out")
    summary = json.loads(cli(*command, "--verified model_checked --random-checks").out)
    assert (summary["voters"], summary["features"], summary["verified_random_rows"]) == (6, 0, 100)
    assert_refused(cli(*command, "--verified model_chekced"), "Did you mean model_checked")
    assert_refused(cli(*command, "--random-checks"), "--verified")
    both = "--verified model_0 --candidates model_0 model_1"
    assert_refused(cli(*command, both), "cannot hold checks")
