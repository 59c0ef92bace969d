"""What a fit says, against data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import scipy.stats
from pljax.fitting._verified import accuracy_interval, sharpness

import pljax
from pljax import InputError
from tests.helpers import ROOT, flipped, real_data

NAMES = np.array(["ant", "bee", "fly", "moth"])
TUTORIAL = pd.read_csv(ROOT / "docs" / "tutorial" / "sightings.csv", dtype={"checked": str})
pytestmark = pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")


def insects(rows=500, apart=3.0, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, 4, rows)
    sets = ["|".join(NAMES[row]) for row in flipped(y, 0.3, noise, 4, seed)]
    return pd.DataFrame(random.normal(apart * np.eye(4)[y]), columns=[*"abcd"]).assign(
        candidates=sets
    ), NAMES[y]


def inside(labels):
    return np.array([row.label in row.candidates.split("|") for row in labels.itertuples()])


def test_moderate_features_are_no_noise_and_confidence_matches():
    (frame, truth), (fresh, labels) = insects(900, 1.3), insects(3000, 1.3, seed=1)
    fitted = pljax.fit(frame)
    found, predicted = fitted.summary, fitted.predict(fresh)
    assert (
        found["noise_rate"] == found["noise_rate_interval"][0] == 0 and inside(fitted.labels).all()
    )
    assert predicted.probability.mean() == pytest.approx(
        (predicted.label == labels).mean(), abs=0.04
    )
    assert found["expected_resolved_accuracy"] == pytest.approx(
        (fitted.labels.label == truth).mean(), abs=0.04
    )
    assert (predicted.resolved_label == labels).mean() > (predicted.label == labels).mean() + 0.1
    assert "resolved_label" not in fitted.predict(fresh.drop(columns="candidates"))


def test_noise_is_found_with_its_interval_unless_it_is_ruled_out():
    frame, truth = insects(900, 4, noise=0.2)
    missed = np.array([y not in each for y, each in zip(truth, frame.candidates, strict=True)])
    fitted = pljax.fit(frame, loss="logistic")
    low, high = fitted.summary["noise_rate_interval"]
    assert (
        0.1 < low < missed.mean() < high < 0.3 and (fitted.labels.doubtful == missed).mean() > 0.97
    )
    assert inside(pljax.fit(frame, loss="logistic", miss_rate=0).labels).all()
    with pytest.raises(InputError, match="--miss-rate must be"):
        pljax.fit(frame, miss_rate=1.5)


@pytest.mark.parametrize("copies", [1, 3])
def test_features_of_noise_tell_nothing(copies):
    found = pljax.fit(pd.concat([insects(250, 0)[0]] * copies, ignore_index=True)).summary
    assert found["verdict"][0].startswith("The features tell nothing")
    assert found["covering_rate"] < found["baseline_covering_rate"] + 0.03
    assert found["noise_rate"] == 0 and found["noise_rate_interval"] == [0, 1]


def test_a_group_stays_on_one_side():
    frame = pd.concat([insects(40, 0)[0].assign(site=range(40))] * 6, ignore_index=True)
    frame[[*"abcd"]] += np.random.default_rng(0).normal(0, 0.01, (240, 4))
    loose, grouped = (
        pljax.fit(frame, loss="kernel", features=[*"abcd"], group=g) for g in (None, "site")
    )
    assert loose.summary["features_informative"] and not grouped.summary["features_informative"]


def test_sentinels_and_irrelevant_columns_do_little_harm():
    clean = pljax.fit(TUTORIAL, truth="checked").summary["held_out_accuracy"]
    wild = TUTORIAL.copy()
    wild.loc[[5, 50, 150], ["wing_mm", "weight_g", "call_khz"]] += 999_999 * np.eye(3)
    found = pljax.fit(wild, truth="checked").summary
    assert found["held_out_accuracy"] > clean - 0.025 and "absurdly far" in found["notes"][-1]
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 200))).add_prefix("n")
    fitted = pljax.fit(TUTORIAL.join(noise), truth="checked")
    assert fitted.summary["held_out_accuracy"] > clean - 0.05
    assert "<td>wing_mm</td>" in fitted._text("report.html") and "<td>n" not in fitted._text(
        "report.html"
    )


def test_the_checking_loop(cli, tmp_path):
    (frame, truth), (fresh, labels) = insects(400, 1.5), insects(2000, 1.5, seed=1)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    command = "fit", tmp_path / "rows.csv", "--loss logistic --out", tmp_path / "out"
    cli(*command)
    first, check = (
        pljax.load(tmp_path / "out").labels,
        pd.read_csv(tmp_path / "out" / "to-check.csv"),
    )
    assert check.reason.value_counts().to_dict() == {"random": 100, "unsure": 50}
    assert check.columns.tolist() == ["id", "reason", *frame.columns, "verified"]
    assert first.probability[check.id[100:] - 1].mean() < first.probability.mean() - 0.2
    check.assign(verified=truth[check.id - 1]).to_csv(
        tmp_path / "out" / "to-check.csv", index=False, sep=";"
    )

    assert cli(*command, "--verified", tmp_path / "out" / "to-check.csv").status == 0
    fitted = pljax.load(tmp_path / "out")
    assert (fitted.labels.label == truth)[check.id - 1].all() and not set(
        fitted.to_check.id.astype(int)
    ) & set(check.id)
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low < (fitted.labels.label == truth).mean() < high < low + 0.15
    sets = fitted.predict(fresh, sets=0.9).set
    assert np.mean([y in each for y, each in zip(labels, sets, strict=True)]) == pytest.approx(
        0.9, abs=0.06
    )
    assert len(pd.read_csv(tmp_path / "out" / "verified.csv")) == 150
    assert (tmp_path / "out" / "to-check-edited-1.csv").exists()


def test_random_rows_never_teach_and_verified_labels_always_stand():
    frame, fresh = insects(200)[0], insects(50, seed=1)[0]
    wrong = pd.DataFrame({"id": range(1, 41), "verified": "moth"})
    plain, measured, taught = (
        pljax.fit(frame, loss="logistic", verified=each)
        for each in (None, wrong.assign(reason="random"), wrong)
    )
    logits = [each._classifier.logits(fresh) for each in (plain, measured, taught)]
    assert (logits[0] == logits[1]).all() and (logits[0] != logits[2]).any()
    assert {*measured.labels.label[:40], *taught.labels.label[:40]} == {"moth"}
    for change, words in (({"id": "x"}, "is no id"), ({"verified": ""}, "No row is verified")):
        with pytest.raises(InputError, match=words):
            pljax.fit(frame, verified=wrong.assign(**change))


def test_the_interval_holds_in_simulated_audits():
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        wrong = random.random(400) < random.uniform(0.02, 0.4)
        errors = wrong[:100].sum()
        low, high = accuracy_interval(errors, 100, 400, errors)
        held.append(low <= 1 - wrong[100:].sum() / 400 <= high < low + 0.2)
    assert np.mean(held) >= 0.92


def test_recalibration_finds_the_factor():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 3))
    assert sharpness(
        2 * logits, (logits + random.gumbel(size=logits.shape)).argmax(1)
    ) == pytest.approx(0.5, abs=0.04)


def test_weights_of_rows_count():
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).random(200), "candidates": ["a", "b"] * 100}
    )
    for loss in ("kernel", "trees", "logistic"):
        fitted = pljax.fit(frame, loss=loss, sample_weight=[4, 1] * 100)
        assert fitted.predict(frame, probabilities=True).p_a.mean() == pytest.approx(0.8, abs=0.06)


def test_voters_are_judged_with_and_without_features():
    (frame, truth), random = insects(400, 1.5), np.random.default_rng(0)
    y, skill = np.searchsorted(NAMES, truth), np.array([0.9, 0.85, 0.8, 0.7, 0.7, 0.6, 0.5, 0.25])
    said = np.where(
        random.random((8, 400)) < skill[:, None], y, (y + random.integers(1, 4, (8, 400))) % 4
    )
    voter, row = np.nonzero(random.permuted(np.tile(np.arange(400) < 200, (8, 1)), axis=1))
    votes = pd.DataFrame({"id": row, "worker": voter, "label": NAMES[said[voter, row]]})
    real = (votes.label == truth[row]).groupby(votes.worker.astype(str)).mean()
    majority = (
        votes.groupby("id").label.agg(lambda x: x.mode()[0]) == truth[np.unique(row)]
    ).mean()
    for table in (votes, votes.join(frame[[*"abcd"]], on="id")):
        fitted = pljax.fit(table)
        found = fitted.voters.set_index("voter")
        assert (found.accuracy - real).abs().max() < 0.05 and (found.votes == 200).all()
        assert found.index[found.guesses == 1].tolist() == ["7"]
        assert (fitted.labels.label == truth[fitted.labels.id.astype(int)]).mean() > majority + 0.03
    new = table[table.worker == 0].assign(worker="someone new")
    assert len(fitted.predict(new).resolved_label) == 200


def test_wide_sparse_features_stay_sparse(tmp_path):
    y = np.arange(300) % 3
    x = scipy.sparse.random_array((300, 2000), density=0.005, rng=0) + scipy.sparse.csr_array(
        (np.ones(300), (range(300), y)), (300, 2000)
    )
    scipy.io.savemat(
        tmp_path / "a.mat",
        {"data": scipy.sparse.csc_matrix(x), "candidates": flipped(y, classes=3), "target": y + 1},
    )
    assert scipy.sparse.issparse(pljax.read(tmp_path / "a.mat").features)
    pljax.fit(tmp_path / "a.mat", out=tmp_path / "out")
    assert (
        pljax.load(tmp_path / "out").predict(tmp_path / "a.mat").label.astype(int) == y + 1
    ).all()


def test_coarse_hotel_bookings():
    folder = real_data("tables/hotel-coarse")
    fitted, test = pljax.fit(folder / "train.csv"), pd.read_csv(folder / "test.csv")
    predicted = fitted.predict(test)
    assert fitted.summary["noise_rate"] == 0 and inside(fitted.labels).all()
    assert (
        0.69
        < (predicted.label == test.label).mean()
        == pytest.approx(predicted.probability.mean(), abs=0.05)
    )


def test_the_final_classifier_is_as_good_as_its_folds_on_lost():
    table = pljax.read(real_data("real/lost.mat"))
    frame, names = pd.DataFrame(table.features).add_prefix("x"), np.array(table.classes)
    sets = pd.Series(["|".join(names[each]) for each in table.candidates])
    test, train = np.split(np.random.default_rng(2).permutation(len(frame)), [224])
    fitted = pljax.fit(frame.iloc[train].assign(candidates=sets), loss="kernel")
    # Fuchs and Kalinke (2025) have 81.24 as their best.
    assert (fitted.predict(frame.iloc[test]).label == names[table.truth[test]]).mean() > 0.8124


def test_in_a_large_table_the_interval_is_clopper_and_pearsons():
    exact = scipy.stats.binomtest(90, 100).proportion_ci()
    np.testing.assert_allclose(accuracy_interval(10, 100, 10**6, 0), exact, atol=1e-3)
