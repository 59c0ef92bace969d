"""A sample belongs to the rows that it was drawn from, and a folder keeps all its rounds."""

import numpy as np
import pandas as pd
import pytest

import pljax
from pljax import InputError
from pljax.errors import InputWarning
from tests.simulated import NAMES, answered, graded_panel, raters

PANEL, TRUTH = graded_panel()
FIGURES = ("verified_rows", "verified_random_rows", "resolved_accuracy_interval", "accepted_rows")


def figures(fitted):
    return {name: fitted.summary.get(name) for name in FIGURES}


def with_hard_rows(count=1500):
    ids = [f"n{row}" for row in range(count)]
    truth = pd.Series(TRUTH.to_numpy()[:count], ids)
    hard = raters(truth.to_numpy(), [0.3] * 5, seed=1).assign(id=ids)
    return pd.concat([PANEL, hard], ignore_index=True), pd.concat([TRUTH, truth])


@pytest.fixture
def first(tmp_path):
    return answered(pljax.fit(PANEL, out=tmp_path, accept=0.9).to_check, TRUTH)


def test_a_folders_checks_count_until_they_are_removed(first, tmp_path):
    second = answered(pljax.fit(PANEL, out=tmp_path, verified=first).to_check, TRUTH)
    both = pljax.fit(PANEL, out=tmp_path, verified=second)
    assert (both.summary["verified_rows"], both.summary["verified_random_rows"]) == (300, 200)
    assert figures(pljax.fit(PANEL, out=tmp_path)) == figures(both)
    assert figures(pljax.fit(PANEL, out=tmp_path, verified=[first, second])) == figures(both)
    assert (tmp_path / "report.html").read_text().count("<td>3</td>") == 1  # three fits differ

    pd.read_csv(tmp_path / "verified.csv")[:0].to_csv(tmp_path / "verified.csv", index=False)
    assert pljax.fit(PANEL, out=tmp_path).summary["accepted_rows"] == 0


def test_a_later_answer_corrects_a_label_and_the_row_stays_random(first, tmp_path):
    pljax.fit(PANEL, out=tmp_path, verified=first)
    other = "ant" if first.verified[0] != "ant" else "bee"
    correction = pd.DataFrame({"id": first.id[:1], "verified": other})
    fitted = pljax.fit(PANEL, out=tmp_path, verified=correction)
    assert fitted.labels.set_index("id").label[first.id[0]] == other
    assert fitted.summary["verified_random_rows"] == 100


def test_a_round_that_nobody_has_begun_stays_on_offer_and_a_replaced_one_counts(first, tmp_path):
    assert pljax.fit(PANEL, out=tmp_path, seed=1).to_check.id[:100].equals(first.id[:100])
    assert (pljax.fit(PANEL, out=tmp_path, checks=30).to_check.reason == "random").sum() == 30
    assert pljax.fit(PANEL, out=tmp_path, verified=first).summary["verified_random_rows"] == 100


def test_a_round_counts_as_far_as_it_is_answered(first, tmp_path):
    fitted = pljax.fit(PANEL, out=tmp_path, verified=first[:40])
    assert fitted.summary["verified_random_rows"] == 40
    # Or a checker who stops at a hard row would be rid of it.
    assert fitted.to_check.draw[:60].tolist() == first.draw[40:100].tolist()
    assert fitted.to_check.id.is_unique and (fitted.to_check.reason == "random").sum() == 100
    assert pljax.fit(PANEL, out=tmp_path, verified=first).summary["verified_random_rows"] == 100


@pytest.mark.parametrize("how", ["empty", "deleted", "cannot tell"])
def test_passing_over_the_hard_rows_does_not_flatter(how, tmp_path):
    plain = pljax.fit(PANEL, out=tmp_path, accept=0.9, checks=300)
    rows = answered(plain.to_check, TRUTH)[:300]
    hard = rows.verified != rows.id.map(plain.labels.set_index("id").label)
    rows.loc[hard, "verified"] = "cannot tell" if how == "cannot tell" else ""
    rows = rows[~hard] if how == "deleted" else rows
    if how == "cannot tell":
        fitted = pljax.fit(PANEL, out=tmp_path, accept=0.9, verified=rows)
    else:
        with pytest.warns(InputWarning, match=f"{hard.sum()} random rows were passed over"):
            fitted = pljax.fit(PANEL, out=tmp_path, accept=0.9, verified=rows)

    right = fitted.labels.label == TRUTH.to_numpy()
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low <= right.mean() <= high
    proven = (fitted.labels.accepted == 1) & (fitted.labels.probability < 1)
    assert right[proven].mean() >= 0.9 and proven.sum() < 1150
    again = plain.to_check.id[:300][hard].isin(fitted.to_check.id)
    assert (again == (how != "cannot tell")).all()


@pytest.mark.parametrize("kept", ["folder", "tags", "nothing"])
def test_a_sample_does_not_speak_for_rows_that_came_later(kept, tmp_path):
    out = tmp_path if kept == "folder" else None
    rows = answered(pljax.fit(PANEL, out=out, checks=200).to_check, TRUTH)
    rows = rows[["id", "reason", "verified"]] if kept == "nothing" else rows
    table, truth = with_hard_rows()
    if kept == "folder":
        table = table.sample(frac=1, random_state=0, ignore_index=True)
    fitted = pljax.fit(table, out=tmp_path, verified=rows, accept=0.9)

    labels = fitted.labels.set_index("id")
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low <= (labels.label == truth[labels.index]).mean() <= high
    assert "Nothing is measured for 1,5" in repr(fitted)
    assert not labels.accepted[truth.index[1500:]].any() and labels.accepted.sum() > 1000
    assert fitted.to_check.query("reason == 'random'").id.str.startswith("n").mean() > 0.95

    fitted = pljax.fit(table, out=tmp_path, verified=answered(fitted.to_check, truth), accept=0.9)
    labels = fitted.labels.set_index("id")
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low <= (labels.label == truth[labels.index]).mean() <= high < low + 0.25


def test_a_users_own_sample_keeps_its_rows_in_a_folder(tmp_path):
    gold = PANEL.assign(gold=np.where(PANEL.index % 8 == 0, TRUTH, ""))
    pljax.fit(gold, out=tmp_path, verified="gold", random_checks=True)
    table = with_hard_rows()[0].assign(gold=gold.gold)
    fitted = pljax.fit(table, out=tmp_path, verified="gold", random_checks=True)
    assert "Nothing is measured for 1,500 rows" in repr(fitted)


def test_a_sample_that_is_unlike_a_shuffled_table_does_not_measure_it():
    rows = answered(pljax.fit(PANEL).to_check, TRUTH)[["id", "reason", "verified"]]
    table = with_hard_rows()[0].sample(frac=1, random_state=0, ignore_index=True)
    with pytest.warns(InputWarning, match="cannot measure"):
        assert "resolved_accuracy_interval" not in pljax.fit(table, verified=rows).summary


def test_rounds_add_up_without_a_folder():
    first = answered(pljax.fit(PANEL).to_check, TRUTH)
    second = answered(pljax.fit(PANEL, verified=first).to_check, TRUTH)
    assert pljax.fit(PANEL, verified=[first, second]).summary["verified_random_rows"] == 200
    with pytest.warns(InputWarning, match="more are open now"):
        assert pljax.fit(PANEL, verified=second).summary["accepted_rows"] == 150


def test_unequal_chances_are_found_beside_the_file_or_do_not_measure(first, tmp_path):
    second = answered(pljax.fit(PANEL, out=tmp_path, verified=first, accept=0.9).to_check, TRUTH)
    assert "-w-" in second.draw[0]
    second.to_csv(tmp_path / "to-check.csv", index=False)
    files = [tmp_path / "verified.csv", tmp_path / "to-check.csv"]
    assert pljax.fit(PANEL, verified=files).summary["verified_random_rows"] == 200
    with pytest.warns(InputWarning, match="rounds.npz"):
        assert pljax.fit(PANEL, verified=[first, second]).summary["verified_random_rows"] == 100


def test_a_file_without_pljaxs_own_columns_is_still_its_round(first, tmp_path):
    second = answered(pljax.fit(PANEL, out=tmp_path, verified=first).to_check, TRUTH)
    bare = pljax.fit(PANEL, out=tmp_path, verified=second[["id", "reason", "verified"]])
    assert figures(bare) == figures(pljax.fit(PANEL, out=tmp_path, verified=second))
    assert set(second.draw[:100]) < set(pd.read_csv(tmp_path / "verified.csv").draw)


def test_a_check_comes_back_with_its_row(first, tmp_path):
    whole = figures(pljax.fit(PANEL, out=tmp_path, verified=first))
    with pytest.warns(InputWarning, match="5 of the checks"):
        fewer = pljax.fit(PANEL[~PANEL.id.isin(first.id[:5])].set_index("id"), out=tmp_path)
    assert fewer.summary["verified_rows"] == 145
    assert figures(pljax.fit(PANEL, out=tmp_path)) == whole


def test_a_class_that_was_declared_for_a_check_stays(tmp_path):
    check = pd.DataFrame({"id": ["r0"], "verified": "wasp"})
    pljax.fit(PANEL, out=tmp_path, verified=check, classes=[*TRUTH.unique(), "wasp"])
    assert pljax.fit(PANEL, out=tmp_path).labels.label[0] == "wasp"


def test_a_damaged_ledger_is_named(first, tmp_path):
    (tmp_path / "rounds.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"rounds\.npz is damaged"):
        pljax.fit(PANEL, out=tmp_path)


@pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
@pytest.mark.parametrize("action", ["mended", "deleted", "voted on", "mended, without a folder"])
def test_the_errors_of_a_sample_cannot_be_taken_out_of_the_table(action, tmp_path):
    table = raters(TRUTH.to_numpy(), [0.7] * 3).assign(id=PANEL.id)
    out = None if "without" in action else tmp_path
    plain = pljax.fit(table, out=out, checks=200)
    rows = answered(plain.to_check, TRUTH)[:200]
    wrong = table.id.isin(rows.id) & (plain.labels.label != TRUTH.to_numpy())
    if action == "deleted":
        table = table[~wrong].reset_index(drop=True)
    elif action == "voted on":
        pljax.fit(table, out=out, verified=rows)
        rows = None
        table["rater_me"] = np.where(table.id.isin(plain.to_check.id[:200]), TRUTH, "")
    else:
        for voter in ("rater_0", "rater_1", "rater_2"):
            table.loc[wrong, voter] = TRUTH.to_numpy()[wrong]

    fitted = pljax.fit(table, out=out, verified=rows)
    low, high = fitted.summary["resolved_accuracy_interval"]
    assert low <= (fitted.labels.label == fitted.labels.id.map(TRUTH)).mean() <= high
    assert fitted.summary["accepted_rows"] <= 200 and "singled out" in repr(fitted)


@pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
def test_a_filter_that_hits_all_rows_alike_leaves_the_sample_good(first, tmp_path):
    pljax.fit(PANEL, out=tmp_path, verified=first)
    fitted = pljax.fit(PANEL[PANEL.index % 5 > 0].set_index("id"), out=tmp_path, accept=0.8)
    assert "singled out" not in repr(fitted) and fitted.summary["accepted_rows"] > 900


@pytest.mark.filterwarnings("ignore::pljax.errors.InputWarning")
@pytest.mark.parametrize("other", ["other ids", "the same ids", "other columns"])
def test_another_table_in_the_folder_takes_no_check_and_loses_none(first, tmp_path, other):
    before = figures(pljax.fit(PANEL, out=tmp_path, verified=first))
    table = graded_panel(seed=1)[0]
    if other == "other ids":
        table["id"] += "b"
    if other == "other columns":
        table.columns = table.columns.str.replace("rater", "model")
    fitted = pljax.fit(table, out=tmp_path, checks=300)
    assert fitted.summary["verified_rows"] == 0

    truth = graded_panel(seed=1)[1].set_axis(table.id)
    theirs = figures(pljax.fit(table, out=tmp_path, verified=answered(fitted.to_check, truth)))
    assert theirs["verified_rows"] == 350
    assert figures(pljax.fit(table, out=tmp_path)) == theirs
    assert figures(pljax.fit(PANEL, out=tmp_path)) == before


def test_unsure_rows_of_two_fits_are_not_taken_for_each_other(first, tmp_path):
    shifted = first[100:].assign(id=PANEL.id[:50].to_numpy()).drop(columns=PANEL.columns[1:])
    other = answered(shifted.drop(columns="fingerprint"), TRUTH)
    labels = pljax.fit(PANEL, out=tmp_path, verified=[first, other]).labels.set_index("id")
    checked = labels[labels.probability == 1]
    assert (checked.label == TRUTH[checked.index]).all() and len(checked) == len(
        {*first.id, *other.id}
    )


def test_a_correction_outlives_the_file_that_it_corrects(first, tmp_path):
    typo = first.assign(verified=[NAMES[first.verified[0] != NAMES][0], *first.verified[1:]])
    pljax.fit(PANEL, out=tmp_path, verified=typo)
    stored = pd.read_csv(tmp_path / "verified.csv")
    answered(stored, TRUTH).to_csv(tmp_path / "verified.csv", index=False)
    with pytest.warns(InputWarning, match="corrections in verified.csv stand"):
        labels = pljax.fit(PANEL, out=tmp_path, verified=typo).labels.set_index("id").label
    assert labels[first.id[0]] == first.verified[0]


def test_checks_are_random_no_more_once_their_reason_is_removed(first, tmp_path):
    pljax.fit(PANEL, out=tmp_path, verified=first)
    stored = pd.read_csv(tmp_path / "verified.csv")
    stored.assign(reason="").to_csv(tmp_path / "verified.csv", index=False)
    assert "resolved_accuracy_interval" not in pljax.fit(PANEL, out=tmp_path).summary


def test_bare_row_numbers_are_refused_once_the_rows_have_moved(tmp_path):
    table = PANEL.drop(columns="id")
    bare = pljax.fit(table, out=tmp_path).to_check[["id"]].assign(verified="ant")
    with pytest.raises(InputError, match="only row numbers"):
        pljax.fit(table[::-1].reset_index(drop=True), out=tmp_path, verified=bare)
