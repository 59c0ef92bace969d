"""A finished run, in Python."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from pljax._archives import read_npz
from pljax.errors import InputError
from pljax.runs import published
from pljax.runs.config import RunConfig
from pljax.runs.store import arrays_file
from pljax.training import Predictor

_LABELS = {
    "test_accuracy": "test accuracy",
    "test_accuracy_last_10": "  mean of the last 10 epochs",
    "selected_test_accuracy": "  at the chosen epoch",
    "test_covering": "test covering rate",
    "train_accuracy": "train accuracy",
    "noise_rate": "estimated noise rate",
    "holdout_covering": "held-out covering rate",
    "holdout_approximated": "held-out approximated accuracy",
    "holdout_unbiased": "held-out unbiased accuracy",
}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class RunResult:
    """What `pljax.run` returns.

    Attributes:
      config: every setting.
      metrics: the result, as ``runs.json`` has it.
      weights: the trained network as named arrays, or the file that holds them.
    """

    config: dict[str, Any]
    metrics: dict[str, Any]
    weights: dict[str, np.ndarray] | Path | None

    @classmethod
    def stored(cls, folder: Path, number: int, run: dict[str, Any]) -> "RunResult":
        if run["result"] is None:
            raise InputError(f"The run in {folder} has not ended. Start it again to resume it.")
        return cls(run["config"], run["result"], arrays_file(folder, "weights", number))

    @property
    def test_accuracy(self) -> float | None:
        """As a share, after the last epoch. None without true test labels."""
        return self.metrics["test_accuracy"]

    @property
    def train_accuracy(self) -> float | None:
        """The same, against the training rows' true labels."""
        return self.metrics["train_accuracy"]

    @property
    def history(self) -> Any:
        """A DataFrame of every curve, by epoch."""
        import pandas as pd

        curves = self.metrics["history"].items()
        columns = {name: pd.Series(each["values"], each["epochs"]) for name, each in curves}
        return pd.DataFrame(columns).rename_axis("epoch")

    def published(self, split: str = "test") -> published.Figure | None:
        """The source's figure for this cell, in percent."""
        return published.figure_for(self.config, split) if self.metrics["official_data"] else None

    def logits(self, inputs: Any) -> np.ndarray:
        """``[rows, k]``, for inputs as the dataset stores them, or a table's DataFrame or file."""
        if self.weights is None or (isinstance(self.weights, Path) and not self.weights.is_file()):
            raise InputError("This run kept no weights. Train it alone, with another --out.")
        arrays = read_npz(self.weights) if isinstance(self.weights, Path) else self.weights
        about = json.loads(arrays["about"].tobytes())
        if about["encoding"] and not isinstance(inputs, np.ndarray):
            from pljax import features, tables

            inputs = features.encode(tables.read_new(inputs, about).features, about["encoding"])
        inputs, shape = np.asarray(inputs), tuple(about["shape"])
        if not len(inputs) or shape not in (inputs.shape[1:], (*inputs.shape[1:], 1)):
            raise InputError(f"Pass rows of the shape {shape}, not an array of {inputs.shape}.")
        module = RunConfig.from_json(self.config).module(self.metrics["classes"])
        inputs = np.where(np.isnan(inputs), arrays["offset"], inputs) if len(shape) == 1 else inputs
        scaling = arrays["offset"], arrays["scale"]
        return Predictor.of(module, shape, arrays).logits(inputs.reshape(-1, *shape), *scaling)

    def predict(self, inputs: Any) -> np.ndarray:
        """Class indices ``[rows]``."""
        return self.logits(inputs).argmax(1)

    def _beside(self, split: str) -> str:
        if (figure := self.published(split)) is None:
            return ""
        remark = ", with their protocol and 250 epochs" * (
            not published.follows_protocol(self.config)
        )
        return (
            f"published: {figure.mean:.2f} ± {figure.deviation:.2f} ({figure.source} 2021{remark})"
        )

    def __repr__(self) -> str:
        config, found = self.config, self.metrics
        headline = "test_accuracy_last_10" if "test_accuracy_last_10" in found else "test_accuracy"
        remarks = {headline: self._beside("test"), "train_accuracy": self._beside("train")}
        if "true_noise_rate" in found:
            remarks["noise_rate"] = f"true: {found['true_noise_rate']:.2%}"
        if "selected_epoch" in found:
            remarks["selected_test_accuracy"] = f"epoch {found['selected_epoch']}"
        if "holdout_unbiased" in found:
            low, high = found["holdout_unbiased_low"], found["holdout_unbiased_high"]
            remarks["holdout_unbiased"] = f"95% interval: {low:.2%} to {high:.2%}"
        length = f"{config['steps']} steps" if config["steps"] else f"{config['epochs']} epochs"
        title = "{dataset}, {model}, {loss}, {process}, seed {seed}: ".format(**config)
        lines = [f"{title}{length}, lr {config['lr']:g}, decay {config['weight_decay']:g}"]
        lines += [
            f"  {label:30}  {found[name]:7.2%}  {remarks.get(name, '')}".rstrip()
            for name, label in _LABELS.items()
            if found.get(name) is not None
        ]
        return "\n".join([*lines, f"  {'training time':30}  {found['seconds']:.1f} s"])
