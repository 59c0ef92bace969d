import csv
import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.helpers import FIXTURES, ROOT, assert_refused

TUTORIAL = ROOT / "docs" / "tutorial"
SIGHTINGS, NEW = TUTORIAL / "sightings.csv", TUTORIAL / "new.csv"


def table(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture
def fitted(cli, tmp_path):
    assert (
        cli("fit", SIGHTINGS, "--truth checked --loss kernel --out", tmp_path / "model").status == 0
    )
    return tmp_path / "model"


def test_labels_follow_the_rows_and_the_truth_never_teaches(cli, fitted, tmp_path):
    frame, labels = (
        pd.read_csv(SIGHTINGS, keep_default_na=False),
        pd.read_csv(fitted / "labels.csv"),
    )
    known = frame.checked != ""
    assert (labels.id == frame.id).all() and (labels.label == frame.checked)[known].mean() > 0.9
    assert not any(row.label in row.candidates for row in labels[labels.doubtful == 1].itertuples())
    frame.assign(checked=["robin", *["eagle"] * 299]).to_csv(tmp_path / "wrong.csv", index=False)
    outcome = cli(
        "fit",
        tmp_path / "wrong.csv",
        "--truth checked --loss kernel --json --out",
        tmp_path / "other",
    )
    assert json.loads(outcome.out)["resolved_accuracy"] == 0
    assert (tmp_path / "other" / "labels.csv").read_text() == (fitted / "labels.csv").read_text()


def test_another_process_predicts_the_same_by_column_name(cli, fitted, tmp_path):
    frame = pd.read_csv(SIGHTINGS, keep_default_na=False)
    frame.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        tmp_path / "turned.csv", sep=";", index=False
    )
    command = [sys.executable, "-m", "pljax", "predict", fitted, tmp_path / "turned.csv"]
    theirs = table(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    for ours, row in zip(table((fitted / "labels.csv").read_text()), theirs, strict=True):
        assert ours["id"] == row["id"]
        if not ours["candidates"]:
            assert ours["label"] == row["label"]
            assert float(ours["probability"]) == pytest.approx(float(row["probability"]), abs=2e-6)
    frame.drop(columns="call_khz").to_csv(tmp_path / "short.csv", index=False)
    assert_refused(cli("predict", fitted, tmp_path / "short.csv"), "lacks the column 'call_khz'")


def test_a_fit_that_dies_while_writing_leaves_the_earlier_model(cli, fitted, monkeypatch):
    def die(_):
        raise KeyboardInterrupt

    before = {path.name: path.read_bytes() for path in fitted.iterdir()}
    monkeypatch.setattr(os, "fsync", die)
    assert cli("fit", SIGHTINGS, "--features wing_mm --out", fitted).status == 130
    assert {path.name: path.read_bytes() for path in fitted.iterdir()} == before


def test_nothing_of_the_users_is_overwritten(cli, fitted, tmp_path):
    mine = {
        "mine.csv": "a,b\n",
        "notes.txt": "\nmine\n",
        "judged.csv": "id,label,probability,set,ok",
    }
    for name, content in mine.items():
        (tmp_path / name).write_text(content)
    assert_refused(cli("fit", SIGHTINGS, "--out", tmp_path), "holds something else")
    assert_refused(cli("fit", fitted / "labels.csv", "--out", fitted), "would overwrite")
    for out in (*map(tmp_path.joinpath, mine), fitted / "labels.csv", fitted / "model.npz"):
        assert_refused(cli("predict", fitted, NEW, "--out", out), "holds something else")
    for _ in range(2):
        assert (
            cli("predict", fitted, NEW, "--probabilities --out", tmp_path / "new.csv").status == 0
        )


def test_class_names_stay_text_and_twins_are_reported(cli, tmp_path):
    sets = ["<b>", "=1+1", "-1", "+1", "left|right"]
    lines = [f"@{i},{i % 5 + i / 1000},{sets[i % 5]}\n" for i in range(50)]
    (tmp_path / "odd.csv").write_text("id,<i>x,candidates\n" + "".join(lines))
    assert cli("fit", tmp_path / "odd.csv", "--out", tmp_path / "model").status == 0
    labels = table((tmp_path / "model" / "labels.csv").read_text())
    assert [row["label"] for row in labels[:4]] == ["<b>", "'=1+1", "-1", "+1"]
    page = (tmp_path / "model" / "report.html").read_text()
    assert (
        labels[0]["id"] == "'@0" and "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    )
    assert '<h3>left or right</h3>\n<p><span class="warning">They always occur together' in page


def test_a_network_is_saved_whole(cli, tmp_path):
    assert (
        cli("fit", SIGHTINGS, "--loss proden --model linear --epochs 5 --out", tmp_path).status == 0
    )
    labels, predicted = (
        table((tmp_path / "labels.csv").read_text()),
        table(cli("predict", tmp_path, SIGHTINGS).out),
    )
    pairs = [
        (a["probability"], b["probability"])
        for a, b in zip(labels, predicted, strict=True)
        if not a["candidates"]
    ]
    np.testing.assert_allclose(*np.array(pairs, float).T, atol=2e-6)


@pytest.mark.parametrize("kind", ["1-kernel", "1-network", "2"])
def test_stored_models_still_predict(cli, kind):
    folder = FIXTURES / f"model-{kind}"
    ours = table(cli("predict", folder, folder / "rows.csv", "--sets 0.5").out)
    for row, stored in zip(ours, table((folder / "predicted.csv").read_text()), strict=True):
        assert (row["label"], row["set"]) == (stored["label"], stored["set"])
        assert float(row["probability"]) == pytest.approx(float(stored["probability"]), abs=1e-4)


def test_a_damaged_model_is_refused(cli, tmp_path):
    (tmp_path / "model.npz").write_bytes(
        (FIXTURES / "model-1-kernel" / "model.npz").read_bytes()[:-50]
    )
    assert_refused(cli("predict", tmp_path, NEW), "damaged")
    assert cli("fit", SIGHTINGS, "--loss logistic --out", tmp_path).status == 0
    (tmp_path / "model.npz").unlink()
    assert cli("fit", SIGHTINGS, "--loss logistic --out", tmp_path).status == 0


def test_a_last_row_with_only_an_id_is_labelled(cli, fitted, tmp_path):
    (tmp_path / "new.csv").write_text(NEW.read_text() + "N99,,,,\n")
    assert table(cli("predict", fitted, tmp_path / "new.csv").out)[-1]["id"] == "N99"


def test_run_takes_a_file(cli):
    command = (
        "run --model linear --loss proden --epochs 100 --lr 0.3 --batch-size 32 --json --dataset",
        SIGHTINGS,
    )
    result = json.loads(cli(*command, "--truth checked").out)
    assert result["config"]["process"] == "given" and result["train_accuracy"] > 0.85
    assert json.loads(cli(*command).out)["test_covering"] > 0.7  # with no truth at all
    assert_refused(cli(*command, "--case 1"), "need every true label")


def test_labels_edited_by_hand_outlive_the_next_fit(cli, fitted):
    (fitted / "labels.csv").write_text("checked by me")
    for _ in range(2):
        assert cli("fit", SIGHTINGS, "--out", fitted).status == 0
    assert [each.read_text() for each in fitted.glob("labels-*")] == ["checked by me"]


def test_new_rows_are_read_as_the_training_rows_were(cli, tmp_path):
    rows = [f"{i % 2 + 1},{i} kg\t0,5\t1\t{'ab'[i % 2]}\n" for i in range(10, 40)]
    (tmp_path / "old.tsv").write_text("mass\tx\ty\tcandidates\n" + "".join(rows))
    assert cli("fit", tmp_path / "old.tsv", "--out", tmp_path / "model").status == 0

    def predict(*lines):
        (tmp_path / "new.tsv").write_text("\n".join(["mass\tx\ty", *lines]))
        return cli("predict", tmp_path / "model", tmp_path / "new.tsv")

    outcome = predict("1,250\t1\t1", "2\t\t", "by me\t\t")
    assert [row["label"] for row in table(outcome.out)] == ["a", "b"] and "rows 4" in outcome.err
    assert_refused(predict("1250 g\t1\t1"), "is in g", "trained on kg")
