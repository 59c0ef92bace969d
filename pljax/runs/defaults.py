"""What a run does without flags: each source's protocol, and the stored rates."""

import functools
import json
from pathlib import Path
from typing import Any

RATES_FILE = Path(__file__).with_name("rates.json")
PAPER_LOSSES = ("mae", "mse", "rce", "gce", "pce", "cce", "focal", "uniform-target")

_COMMON: dict[str, Any] = {
    "seed": 0,
    "epochs": 250,
    "batch_size": 256,
    "lr": 0.05,
    "weight_decay": 1e-3,
    "schedule": "constant",
    "scaling": "standard",
    "widths": None,
    "precision": "float32",
    "shift": 0,
    "shift_rate": 1.0,
    "mirror": False,
    "cutout": 0,
    "mixup": 0.0,
    "eval_every": 10,
    "holdout": 0.0,
    "select": None,
}
_PROTOCOLS: dict[str, dict[str, Any]] = {
    "paper": {},
    "slides": {"schedule": "halve-50", "scaling": "unit"},
    "noise-aware": {
        "epochs": 80,
        "lr": 0.1,
        "weight_decay": 5e-4,
        "schedule": "cosine",
        "shift": 1,
        "shift_rate": 0.3,
        "mixup": 0.2,
    },
}
# Where the LW authors' published commands depart from the rest of their protocol.
_SLIDES_RATES = {
    ("mlp", "lw-sigmoid"): {"lr": 0.1},
    ("mlp", "lw"): {"lr": 0.1},
    ("convnet", "lw-ce"): {"lr": 0.01, "weight_decay": 0.01},
}
# digits is in neither paper. It gives a first result within seconds, and is too small to shift.
_DIGITS_EPOCHS = 60


def protocol_of(loss: str) -> str:
    if loss == "noise-aware":
        return loss
    return "paper" if loss in PAPER_LOSSES or ":" in loss else "slides"


def model_of(dataset: str, protocol: str) -> str:
    if dataset != "cifar10":
        return "mlp"
    return "convnet" if protocol == "slides" else "densenet"


@functools.cache
def stored_rates() -> dict[str, Any]:
    """``{model: {loss: {"lr", "weight_decay", "tuned_on"}}}``. `experiments/tune.py` writes it."""
    return json.loads(RATES_FILE.read_text())["rates"]


def defaults(dataset: str, model: str, loss: str, protocol: str, *, images: bool) -> dict[str, Any]:
    """`loss` is the base loss for uniform-target, which takes its average form's rates."""
    values = _COMMON | _PROTOCOLS[protocol]
    if protocol == "paper":
        rates = stored_rates().get(model, {}).get(loss, {})
        values |= {name: rates[name] for name in ("lr", "weight_decay") if name in rates}
        if model == "densenet":
            values["schedule"] = "drop-50"
    elif protocol == "slides":
        values |= _SLIDES_RATES.get((model, loss), {})
    if dataset == "digits":
        values |= {"epochs": _DIGITS_EPOCHS, "shift": 0}
    if not images:
        values |= {"shift": 0, "scaling": "standard"}
    return values
