"""What a fit says, against data whose truth is known."""

import html
import re

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import pljax
from pljax import InputError
from tests.helpers import ROOT, flipped, real_data
from tests.simulated import insects

TUTORIAL = pd.read_csv(ROOT / "docs" / "tutorial" / "sightings.csv", dtype={"checked": str})
pytestmark = pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")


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


@pytest.mark.parametrize(("rows", "copies"), [(250, 1), (250, 3), (100, 12)])
def test_features_of_noise_tell_nothing(rows, copies):
    found = pljax.fit(pd.concat([insects(rows, 0)[0]] * copies, ignore_index=True)).summary
    assert any(line.startswith("The features tell nothing") for line in found["verdict"])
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
    page = html.unescape(fitted._repr_html_())
    assert "<td>wing_mm</td>" in page and not re.search(r"<td>n\d", page)


def test_weights_of_rows_count():
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).random(200), "candidates": ["a", "b"] * 100}
    )
    for loss in ("kernel", "trees", "logistic"):
        fitted = pljax.fit(frame, loss=loss, sample_weight=[4, 1] * 100)
        assert fitted.predict(frame, probabilities=True).p_a.mean() == pytest.approx(0.8, abs=0.06)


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
