"""The defaults of Lv et al.'s protocol."""

import collections

import numpy as np
import pytest

from pljax.reports.sections import protocol_of
from pljax.runs.config import resolve
from pljax.runs.published import figure_for
from pljax.runs.record import read_record
from tests.helpers import ROOT

LOSSES = ("mae", "mse", "gce", "pce", "cce", "focal")


@pytest.fixture(scope="module")
def search():
    return read_record(ROOT / "experiments/results/rate-search-linear/runs.json")


@pytest.mark.parametrize("loss", LOSSES)
def test_linear_rates_are_the_searchs_nearest_to_the_published_training_accuracies(search, loss):
    gaps = collections.defaultdict(lambda: collections.defaultdict(list))
    for run in search["runs"]:
        if (config := run["config"])["loss"] == loss:
            gap = 100 * run["result"]["train_accuracy"] - figure_for(config, "train").mean
            cell = config["dataset"], config["process"]
            gaps[config["lr"], config["weight_decay"]][cell].append(gap)
    nearest = min(gaps, key=lambda rates: sum(abs(np.mean(each)) for each in gaps[rates].values()))
    default = resolve({"dataset": "mnist", "model": "linear", "loss": loss})
    assert (default.lr, default.weight_decay) == nearest


@pytest.mark.parametrize("dataset", ["mnist", "digits"])
@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_rce_takes_the_steps_of_mae(dataset, model):
    mae, rce = (resolve({"dataset": dataset, "model": model, "loss": n}) for n in ("mae", "rce"))
    assert (2 * rce.lr, rce.weight_decay / 2) == pytest.approx((mae.lr, mae.weight_decay))


@pytest.mark.parametrize("dataset", ["mnist", "digits"])
@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_the_averaged_uniform_target_takes_the_steps_of_gce_which_it_equals(dataset, model):
    given = {"dataset": dataset, "model": model}
    gce = resolve(given | {"loss": "gce"})
    uniform = resolve(given | {"loss": "uniform-target", "base": "gce-averaged"})
    assert (uniform.lr, uniform.weight_decay) == (gce.lr, gce.weight_decay)


@pytest.mark.parametrize(
    ("dataset", "edition", "scaling", "initialisation"),
    [
        ("kmnist", 2, "unit", "fan-in"),
        ("mnist", 2, "standard", "fan-in"),
        ("digits", 2, "standard", "xavier"),
        ("kmnist", 1, "standard", "xavier"),
    ],
)
def test_recovered_settings_go_only_with_their_rates(dataset, edition, scaling, initialisation):
    given = {"dataset": dataset, "loss": "mse"}
    assert resolve(given | {"model": "linear"}, edition).scaling == scaling
    assert resolve(given | {"model": "mlp"}, edition).initialisation == initialisation


@pytest.mark.parametrize("model", ["linear", "mlp"])
def test_a_report_can_test_every_loss_of_a_row_against_the_others(model):
    configs = (resolve({"dataset": "kmnist", "model": model, "loss": loss}) for loss in LOSSES)
    first, *others = (protocol_of({"config": config.to_json()}) for config in configs)
    assert all(other == first for other in others)
