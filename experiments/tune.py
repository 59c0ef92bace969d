"""Chooses the default learning rates and weight decays, by held-out training rows.

    python experiments/tune.py [linear] [mlp]

The grids train into out/tuning, and resume after a stop. Their scores go to experiments/tuning,
and each loss's best setting to pljax/runs/rates.json.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from pljax._files import write_text
from pljax.runs import store
from pljax.runs.defaults import RATES_FILE

HERE = Path(__file__).resolve().parent
# A later search has the last word on its losses.
SEARCHES = {"linear": ["linear"], "mlp": ["mlp", "mae"]}
# At a constant rate, one evaluation is a noisy draw.
LAST_EVALUATIONS = 5


def scores_of(runs: list[dict]) -> pd.DataFrame:
    """Each run's held-out accuracy in percent. A run that diverged has 0."""

    def row(config: dict, result: dict) -> dict:
        score = 0.0
        if result["status"] == "finished":
            last = result["history"]["holdout_accuracy"]["values"][-LAST_EVALUATIONS:]
            score = round(100 * sum(last) / len(last), 3)
        names = ("loss", "lr", "weight_decay", "dataset", "process")
        return {name: config[name] for name in names} | {"held_out": score}

    return pd.DataFrame(row(run["config"], run["result"]) for run in runs)


def best_rates(scores: pd.DataFrame) -> dict[str, dict]:
    """For each loss, the setting with the best mean over the datasets and processes."""
    means = scores.groupby(["loss", "lr", "weight_decay"], sort=False).held_out.mean()
    tuned_on = f"{', '.join(scores.dataset.unique())}; {', '.join(scores.process.unique())}"
    return {
        loss: {"lr": lr, "weight_decay": decay, "tuned_on": tuned_on}
        for loss, lr, decay in means.groupby("loss", sort=False).idxmax()
    }


def tuned_rates(model: str) -> dict[str, dict]:
    rates = {}
    for search in SEARCHES[model]:
        rates |= best_rates(pd.read_csv(HERE / "tuning" / f"{search}.csv"))
    # rce is twice mae, so these rates give it the same steps.
    mae = rates["mae"]
    return rates | {"rce": mae | {"lr": mae["lr"] / 2, "weight_decay": mae["weight_decay"] * 2}}


def search(name: str) -> None:
    out, recipe = HERE.parent / "out" / "tuning" / name, HERE / f"tune-{name}.toml"
    # The sweep's own table has test accuracies, which have no place in tuning.
    command = [sys.executable, "-m", "pljax", "sweep", recipe, "--out", out]
    if status := subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
        sys.exit(status)
    scores = scores_of(store.read_record(out / store.RECORD_FILE)["runs"])
    write_text(HERE / "tuning" / f"{name}.csv", scores.to_csv(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*SEARCHES])
    models = parser.parse_args().models
    if unknown := set(models) - set(SEARCHES):
        parser.error(f"unknown model {unknown.pop()}. Name {' or '.join(SEARCHES)}.")
    for model in models:
        for name in SEARCHES[model]:
            search(name)
        stored = json.loads(RATES_FILE.read_text())
        stored["rates"][model] = tuned_rates(model)
        write_text(RATES_FILE, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
