"""The protocol of PLENCH (Wang et al. 2025): its splits, its random search and its criteria."""

from typing import Any

import numpy as np

from pljax.training import Stream

TRIALS, CONFIGURATIONS, CHECKPOINTS = 5, 20, 10
_SEEDS = (1003224347, 1051079061, 366063960, 1101170146, 2045426687)
# By their names in PLENCH's tables: the held-out score, and whether it also chooses the checkpoint.
CRITERIA = {
    "covering-rate": ("holdout_covering", True),
    "approximated-accuracy": ("holdout_approximated", True),
    "oracle-accuracy": ("holdout_accuracy", False),
    "oracle-accuracy-early-stopping": ("holdout_accuracy", True),
}
# The options that it searches. Its IDGP warms up for 5 to 20 of Lost's 1,400 epochs.
_OPTIONS = {
    "lw-sigmoid": lambda pick, small: {"beta": pick(1.0, 2.0)},
    "idgp": lambda pick, small: {"warm_up": pick(0.0035, 0.007, 0.0105, 0.014)},
    "pop": lambda pick, small: {
        "window": pick(3, 4, 5, 6, 7),
        "warm_up": pick(10, 15, 20),
        "threshold": small(),
        "growth": 1 + small(),
    },
}


def split(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows for training, whose first tenth is for validation, and those for testing.

    Seeds 0 to 4 are PLENCH's five trials.
    """
    seed = _SEEDS[seed] if seed < TRIALS else seed
    kept, test = np.split(np.random.RandomState(seed).permutation(rows), [int(0.9 * rows)])
    return kept[np.random.RandomState(seed).permutation(len(kept))], test


def drawn(loss: str, seed: int, configuration: int) -> dict[str, Any]:
    """A trial's settings and "options". The settings are the same for every method."""
    random = np.random.default_rng([seed, Stream.SEARCH, configuration])

    def pick(*choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    def small(low: float = -4.5, high: float = -2.5) -> float:
        return float(f"{10 ** random.uniform(low, high):.3g}")

    settings = {"lr": small(), "weight_decay": small(-6, -3), "batch_size": pick(32, 64, 128)}
    return settings | {"options": _OPTIONS[loss](pick, small) if loss in _OPTIONS else {}}


def chosen(results: list[dict[str, Any]], criterion: str) -> float | None:
    """The test accuracy that a criterion picks from one trial. The earliest wins a tie."""
    name, stops_early = CRITERIA[criterion]
    pairs = [
        pair
        for history in (result["history"] for result in results if result["status"] == "finished")
        if name in history and "test_accuracy" in history
        for pair in list(
            zip(history[name]["values"], history["test_accuracy"]["values"], strict=True)
        )[0 if stops_early else -1 :]
    ]
    return max(pairs, key=lambda pair: pair[0])[1] if pairs else None
