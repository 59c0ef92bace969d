"""The scripts that turn stored runs into docs."""

import importlib

import pytest

from pljax.reports.sections import Section
from pljax.runs import from_recipe
from pljax.runs.config import resolve
from tests.helpers import ROOT


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "results")
    return importlib.import_module


def test_tables_of_results_are_the_committed_ones(script):
    for page in (ROOT / "docs").rglob("*.md"):
        text = page.read_text("utf-8")
        assert script("write_docs").filled(text) == text, "run write_docs.py"


def test_a_run_stored_twice_counts_from_the_recipes_own_sweep(script, monkeypatch):
    docs, config = script("write_docs"), resolve({}).to_json()
    records = [{"title": t, "runs": [{"config": config, "result": {"from": t}}]} for t in "AB"]
    monkeypatch.setattr(docs, "stored_records", lambda: records)
    for title in "AB":
        assert list(docs.stored_results(title).values()) == [{"from": title}]


@pytest.mark.parametrize("official", [True, False])
def test_cifar10_and_its_jpeg_copy_fill_only_their_own_tables(script, monkeypatch, official):
    docs, config = script("write_docs"), resolve({"dataset": "cifar10"}).to_json()
    run = {"config": config, "result": {"official_data": official}}
    monkeypatch.setattr(docs, "stored_records", lambda: [{"title": "Any", "runs": [run]}])
    real, copy = "Average losses", "Average losses, on a JPEG copy"
    own, other = (real, copy) if official else (copy, real)
    assert list(docs.stored_results(own).values()) == [{"official_data": True}]
    assert not docs.stored_results(other)


def kmnist_section(title, accuracies, **settings):
    runs = [
        {
            "config": resolve({"dataset": "kmnist", "loss": loss, **settings}).to_json(),
            "result": value
            and {"status": "finished", "official_data": True, "test_accuracy": value},
        }
        for loss, value in accuracies.items()
    ]
    return Section(title, "paper", None, runs)


def test_agreement_counts_the_cells_that_chose_the_rates_apart(script):
    # Published for KMNIST's MLP in Case 1: mae 89.66, mse 62.71, gce 74.20 and cce 35.99.
    ours = {"mae": 0.95, "mse": 0.61, "gce": 0.77, "cce": 0.33, "pce": None}
    table = script("doc_tables").agreement(kmnist_section("Average losses", ours))
    assert "| Average losses, mlp, cells that chose the rates | 4 | 3.2 | 1 | 3 |" in table


def test_two_recipes_are_compared_on_the_same_cells(script):
    # Published for KMNIST at q = 0.3: rc 91.83, cc 92.08 and lw-ce 93.57.
    ours = kmnist_section("Ours", {"rc": 0.9283, "cc": None, "lw-ce": 0.9307}, process="flip-0.3")
    other = kmnist_section("Other", {"rc": 0.8983, "cc": 0.5, "lw-ce": 0.9357}, process="flip-0.3")
    assert script("doc_tables").beside(other, ours).splitlines()[2:] == [
        "| rc | 1 | 1.00 | 2.00 |",
        "| lw-ce | 1 | 0.50 | 0.00 |",
        "| all | 2 | 0.75 | 1.00 |",
    ]


def test_a_column_with_nothing_run_is_named(script):
    section = kmnist_section("Any", {"mae": 0.9, "pce": None})
    assert script("doc_tables").results(section, "test_accuracy").endswith("Not run: pce.\n")


@pytest.mark.parametrize(
    "recipe", sorted((ROOT / "experiments" / "recipes").glob("*.toml")), ids=lambda path: path.stem
)
def test_every_recipe_names_runs(recipe, monkeypatch):
    monkeypatch.chdir(ROOT)
    sweep = from_recipe(recipe, {}, 1)
    assert sweep.configs and sweep.edition == (1 if "\nedition = 1" in recipe.read_text() else 2)
