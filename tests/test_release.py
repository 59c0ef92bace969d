"""What was written against a release, or stored by one, keeps working."""

import csv
import json
import shutil

import griffe
import numpy as np
import pytest

import pljax
from pljax import data
from tests.helpers import FIXTURES, ROOT

SURFACE = json.loads((FIXTURES / "surface-1.json").read_text())
# The stored signatures say nothing about these.
NOT_STORED = (
    griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE,
    griffe.BreakageKind.ATTRIBUTE_CHANGED_TYPE,
)


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "stopped-1", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def fields(value, prefix=""):
    if isinstance(value, list):
        return {field for each in value for field in fields(each, prefix)}
    pairs = value.items() if isinstance(value, dict) else ()
    return {f for key, each in pairs for f in (prefix + key, *fields(each, f"{prefix}{key}."))}


def test_no_released_signature_breaks():
    old, new = (
        griffe.load("pljax", search_paths=[folder], resolve_aliases=True, resolve_external=False)
        for folder in (FIXTURES / "api-1", ROOT)
    )
    assert "mae" in old["losses"].members
    found = griffe.find_breaking_changes(old, new)
    assert [(each.obj.path, each.kind) for each in found if each.kind not in NOT_STORED] == []


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_released_flags(cli, capsys, command):
    with pytest.raises(SystemExit):
        cli(command, "--help")
    assert set(SURFACE["flags"][command]) <= set(capsys.readouterr().out.split())


def test_released_json_fields_and_csv_columns(cli, stopped):
    for command, released in SURFACE["json"].items():
        assert set(released) <= fields(json.loads(cli(command).out)), command
    cli("report sweep")
    cli("predict model rows.csv --sets 0.9 --probabilities --out predicted.csv")
    for name, released in SURFACE["csv"].items():
        header = next(csv.reader((stopped / name).read_text().splitlines()))
        assert [column for column in header if column in released] == released, name


def test_a_sweep_that_stopped_halfway_ends_as_it_would_have(cli, stopped):
    unbroken = json.loads((stopped / "unbroken.json").read_text())
    outcome = cli(unbroken["command"], "--out out")
    assert "goes on with the settings stored there" in outcome.err
    for run in json.loads(outcome.out)["runs"]:
        losses = run["result"]["history"]["loss"]["values"]
        np.testing.assert_allclose(losses, unbroken["losses"][run["config"]["loss"]], rtol=1e-4)


def test_a_run_of_format_2_opens_with_its_weights():
    run, test = pljax.load(FIXTURES / "runs-2"), data.load("digits").test
    assert (run.predict(test.inputs) == test.labels).mean() == pytest.approx(run.test_accuracy)
    assert run.test_accuracy > 0.5 and len(run.history) == 3
