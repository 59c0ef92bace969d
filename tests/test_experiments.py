"""The scripts that turn stored runs into defaults and docs."""

import importlib

import pytest
from pljax.runs.defaults import stored_rates

from pljax.reports.sections import Section
from pljax.runs.config import resolve
from tests.helpers import ROOT


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    return importlib.import_module


def test_tables_of_results_are_the_committed_ones(script):
    for page in (ROOT / "docs").glob("*.md"):
        text = page.read_text("utf-8")
        assert script("write_docs").filled(text) == text, "run write_docs.py"


def test_a_run_stored_twice_counts_from_the_recipes_own_sweep(script, monkeypatch):
    docs, config = script("write_docs"), resolve({}).to_json()
    records = [{"title": t, "runs": [{"config": config, "result": {"from": t}}]} for t in "AB"]
    monkeypatch.setattr(docs, "stored_records", lambda: records)
    for title in "AB":
        assert list(docs.stored_results(title).values()) == [{"from": title}]


def test_tuning_takes_the_best_mean_of_late_held_out_scores(script):
    def run(lr, dataset, held, status="finished"):
        history = {"holdout_accuracy": {"values": held}}
        return {
            "config": resolve({"dataset": dataset, "lr": lr}).to_json(),
            "result": {"status": status, "history": history, "test_accuracy": 1 - held[-1]},
        }

    runs = [
        *(run(1.0, "mnist", [0.99] * 5), run(1.0, "kmnist", [0.99] * 5, "diverged")),
        *(run(0.5, "mnist", [0.9] * 5), run(0.5, "kmnist", [0.6] * 5)),
        *(run(0.2, name, [0.1] * 9 + [0.8] * 5) for name in ("mnist", "kmnist")),
        *(run(0.1, name, [0.7] * 4 + [0.95]) for name in ("mnist", "kmnist")),
    ]
    tune = script("tune")
    assert tune.best_rates(tune.scores_of(runs))["mae"]["lr"] == 0.2


@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_the_defaults_are_the_outcome_of_the_tuning(script, model):
    assert stored_rates()[model] == script("tune").tuned_rates(model)


def test_only_mae_and_lw_may_agree_from_far_above(script):
    # Published for KMNIST's MLP in Case 1: mae 89.66, mse 62.71, gce 74.20 and cce 35.99.
    ours = {"mae": 0.95, "mse": 0.61, "gce": 0.77, "cce": 0.33, "pce": None}
    runs = [
        {
            "config": resolve({"dataset": "kmnist", "loss": loss}).to_json(),
            "result": value
            and {"status": "finished", "official_data": True, "test_accuracy": value},
        }
        for loss, value in ours.items()
    ]
    table = script("doc_tables").agreement(Section("Table 2", "paper", None, runs))
    assert "| all | 4 | 2 | 50% |" in table
