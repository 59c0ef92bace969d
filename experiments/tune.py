"""Chooses the default learning rates and weight decays, as the paper did.

    python experiments/tune.py [linear] [mlp]

Each model's grid trains on clean labels, and resumes after a stop. The setting with the best
accuracy on the held-out training rows is stored in pljax/runs/rates.json.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from pljax._files import write_text
from pljax.runs import store
from pljax.runs.defaults import RATES_FILE

HERE = Path(__file__).parent


def best_rates(runs: list[dict]) -> dict[str, dict]:
    finished = [run for run in runs if run["result"]["status"] == "finished"]
    ranked = sorted(finished, key=lambda run: run["result"]["holdout_accuracy"])
    return {
        config["loss"]: {
            "lr": config["lr"],
            "weight_decay": config["weight_decay"],
            "tuned_on": config["dataset"],
        }
        for config in (run["config"] for run in ranked)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["linear", "mlp"])
    for model in parser.parse_args().models:
        out, recipe = HERE / "tuning" / model, HERE / f"tune-{model}.toml"
        sweep = subprocess.run([sys.executable, "-m", "pljax", "sweep", recipe, "--out", out])
        if sweep.returncode:
            sys.exit(sweep.returncode)
        stored = json.loads(RATES_FILE.read_text())
        rates = stored["rates"][model]
        rates |= best_rates(store.read_record(out / store.RECORD_FILE)["runs"])
        # rce is twice mae, so these rates give it the same steps.
        mae = rates["mae"]
        rates["rce"] = mae | {"lr": mae["lr"] / 2, "weight_decay": mae["weight_decay"] * 2}
        write_text(RATES_FILE, json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
