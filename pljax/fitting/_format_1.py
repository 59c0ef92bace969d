"""Models of format 1: "kernel/…" or "network/…", on one matrix under "offset" and "scale"."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pljax.features import Extractor, Inputs
from pljax.fitting._classifier import Calibration, Classifier
from pljax.learners import Points, kernel

_FARTHEST = 1e6


class _Model(NamedTuple):
    about: dict[str, Any]
    offset: np.ndarray
    scale: np.ndarray
    kernel: dict[str, np.ndarray]
    network: dict[str, np.ndarray]

    def logits(self, inputs: Inputs) -> np.ndarray:
        rows = inputs.table if inputs.images is None else inputs.images
        rows = (rows.reshape(-1, *self.about["input_shape"]) - self.offset) / self.scale
        rows = np.nan_to_num(rows.clip(-_FARTHEST, _FARTHEST)).astype(np.float32)
        if parts := self.kernel:
            centres = Points(parts["centres"], None)
            return (
                kernel(Points(rows, None), centres, parts["bandwidths"], parts["coefficients"])
                + parts["bias"]
            )
        from pljax import models
        from pljax.training import Predictor

        module = models.BY_NAME[self.about["model"] or "mlp"](len(self.about["classes"]))  # type: ignore[arg-type]
        return (
            Predictor.of(module, rows.shape[1:], self.network).logits(rows) * self.about["factor"]
        )


def restore(
    about: dict[str, Any],
    under: Callable[[str], dict[str, np.ndarray]],
    arrays: dict[str, np.ndarray],
) -> Classifier:
    held_out = under("calibration")
    return Classifier(
        about["classes"],
        Extractor(about["reading"]["encoding"], one_hot=True),
        _Model(about, arrays["offset"], arrays["scale"], under("kernel"), under("network")),
        Calibration(**held_out, checked=np.zeros_like(held_out["candidates"])),
        about["reading"],
    )
