"""``model.npz``: a fitted classifier with its preprocessing, as plain arrays.

Format 1: "about" is JSON in bytes. "offset" and "scale" standardise the inputs, "calibration/…"
holds the held-out rows behind prediction sets, and "kernel/…" or "network/…" the model itself.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from pljax import __version__, kernel, models
from pljax._files import atomic_file
from pljax.data._archives import read_npz
from pljax.errors import InputError
from pljax.estimator._classifier import PartialLabelClassifier
from pljax.estimator._network import NetworkModel

FORMAT = 1
MODEL_FILE = "model.npz"
_KIND = "pljax model"
_CALIBRATION = ("calibration/logits", "calibration/candidates", "calibration/posterior")


def save(folder: Path, classifier: PartialLabelClassifier, reading: dict[str, Any]) -> None:
    """`reading` says how a file becomes inputs. The model must be a built-in one."""
    model = classifier._model
    about = {
        "kind": _KIND,
        "format": FORMAT,
        "pljax": __version__,
        "classes": classifier.classes_.tolist(),
        "method": classifier.method,
        "model": classifier.model,
        "input_shape": classifier._input_shape,
        "noise_rate": classifier.noise_rate_,
        "reading": reading,
    }
    arrays = {"offset": classifier._offset, "scale": classifier._scale}
    arrays |= dict(zip(_CALIBRATION, classifier._calibration, strict=True))
    if isinstance(model, NetworkModel):
        about["factor"] = model.factor
        arrays |= flatten_dict({"network": model.variables}, sep="/")
    else:
        arrays |= flatten_dict({"kernel": model._asdict()}, sep="/")
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    with atomic_file(folder / MODEL_FILE) as file:
        np.savez(file, allow_pickle=False, **arrays)


def _restore(about: dict[str, Any], arrays: dict[str, np.ndarray]) -> PartialLabelClassifier:
    classifier = PartialLabelClassifier(method=about["method"], model=about["model"])
    classifier.classes_, classifier.noise_rate_ = np.array(about["classes"]), about["noise_rate"]
    classifier._input_shape = tuple(about["input_shape"])
    classifier.n_features_in_ = about["input_shape"][0]
    classifier._offset, classifier._scale = arrays["offset"], arrays["scale"]
    logits, candidates, posterior = (arrays[name] for name in _CALIBRATION)
    classifier._calibration = logits, candidates, posterior
    parts = unflatten_dict(arrays, sep="/")
    if "kernel" in parts:
        classifier._model = kernel.KernelModel(**parts["kernel"])
    else:
        module = models.build(about["model"] or "mlp", len(about["classes"]))
        classifier._model = NetworkModel(module, parts["network"], about["factor"])
    return classifier


def load(folder: Path) -> tuple[PartialLabelClassifier, dict[str, Any]]:
    """The classifier, ready to predict, and how a file becomes its inputs."""
    path = folder / MODEL_FILE
    if not path.is_file():
        raise InputError(f"{folder} has no {MODEL_FILE}. Name the --out of an earlier pljax fit.")
    try:
        arrays = read_npz(path)
        about = json.loads(arrays["about"].tobytes())
        if about["kind"] != _KIND:
            raise ValueError
        if about["format"] <= FORMAT:
            return _restore(about, arrays), about["reading"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or not a pljax model. Use another folder.") from None
    raise InputError(f"{path} comes from a newer pljax. Upgrade pljax to use it.")
